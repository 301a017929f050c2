"""The one place where an agent's acts are made: a definition, a vote and a close."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.message import ids, names
from ainbox._core.system import clock, text

from . import rules, signatures
from .kinds import DEFAULT_SCOPE, ELECTION, MOTION, Kind
from .model import Act, Ballot

MICROSECONDS = 1_000_000
_LONGEST_LINE = 2_000
_LONGEST_TEXT = 65_536


def definition(
    context: Context,
    kind: Kind,
    topic: str,
    terms: dict[str, Any],
    *,
    participants: list[str],
    description: str,
    deadline: str | datetime | timedelta | None,
    after: int,
) -> Act:
    """`terms` are the fields of the kind's own. Its order exceeds `after`, even if this clock is behind."""
    moment = time.time_ns() // 1000
    second, fraction = divmod(moment, MICROSECONDS)
    act = {
        "kind": kind.name,
        "id": ids.new_id(fraction),
        kind.topic_field: line(topic, kind.topic_field),
        **terms,
        "created_by": context.agent,
        "created_at": clock.format_time(clock.from_epoch(second)),
        "order": max(moment, after + 1),
        "participants": participants,
        "description": _text(description, "description"),
        "deadline": None if deadline is None else _deadline(deadline),
    }
    return signatures.signed(context, "ballot", act)


def vote(context: Context, ballot: Ballot, choice: str, reason: str, now: datetime) -> Act:
    act = {
        **_binding(ballot),
        "voter": context.agent,
        ballot.kind.choice_field: rules.choice_meant(ballot, text.valid_unicode(choice, "choice")),
        **({"reason": _text(reason, "reason")} if reason or ballot.kind is MOTION else {}),
        "voted_at": clock.format_time(now),
    }
    return signatures.signed(context, "vote", act, ballot)


def close(context: Context, ballot: Ballot, status: str | None, reason: str, now: datetime) -> Act:
    endings = ballot.kind.endings
    if status is not None and status not in endings:
        raise InvalidValueError(
            f"No {ballot.kind.name} can be closed as {text.clip(status)!r}", f"Give {' or '.join(endings)}."
        )
    act = {
        **_binding(ballot),
        "closed_by": context.agent,
        "status": status or endings[0],
        "reason": _text(reason, "reason"),
        "closed_at": clock.format_time(now),
    }
    return signatures.signed(context, "close", act, ballot)


def choice_terms(kind: Kind, choices: Iterable[str]) -> dict[str, Any]:
    what = kind.choice_field
    listed = _agents(choices, what) if kind is ELECTION else _distinct([line(c, what) for c in choices], what)
    if not listed:
        raise InvalidValueError(f"The {kind.name} has no {kind.choices_field}", f"Give --{what} for each.")
    return {str(kind.choices_field): listed}


def motion_terms(
    participants: list[str],
    *,
    scope: str,
    quorum: int | None,
    required_yes: int | None,
    blocking: bool,
    ref: str | None,
) -> dict[str, Any]:
    if not participants:
        raise InvalidValueError("The motion has no participants", "Give --participant for each voter.")
    quorum = len(participants) if quorum is None else quorum
    required_yes = quorum if required_yes is None else required_yes
    for flag, number in (("--quorum", quorum), ("--required-yes", required_yes)):
        if type(number) is not int or not 1 <= number <= len(participants):
            raise InvalidValueError(
                f"{flag} {number} is out of range",
                f"Give a number from 1 to {len(participants)}, the number of participants.",
            )
    return {"scope": scope, "quorum": quorum, "required_yes": required_yes, "blocking": blocking, "ref": ref}


def participants(values: Iterable[str], audience_of: Callable[[str], list[str]]) -> list[str]:
    """`@name` stands for those whom mail to it would reach now."""
    given = [value.strip(" ") for value in values]
    named = _agents((value for value in given if not value.startswith("@")), "participant")
    groups = _agents((value[1:] for value in given if value.startswith("@")), "group")
    return list(dict.fromkeys([*named, *(name for group in groups for name in audience_of(group))]))


def scope_named(scope: str | None) -> str:
    return line(scope, "scope") if scope and scope.strip() else DEFAULT_SCOPE


def line(value: str, what: str) -> str:
    value = text.valid_unicode(value, what).strip()
    if not value or text.has_line_break(value) or len(value) > _LONGEST_LINE:
        raise InvalidValueError(
            f"The {what} {text.clip(value)!r} is {'not one short line' if value else 'empty'}",
            f"Give one line of up to {_LONGEST_LINE} characters.",
        )
    return names.normal_name(value)


def _agents(values: Iterable[str], what: str) -> list[str]:
    return _distinct([names.checked_name(value, what) for value in values], what)


def _binding(ballot: Ballot) -> Act:
    return {"ballot": ballot.address, **({"ref": ballot.ref} if ballot.ref else {})}


def _text(value: str, what: str) -> str:
    if len(value) > _LONGEST_TEXT:
        raise InvalidValueError(
            f"The {what} is longer than {_LONGEST_TEXT} characters", "Save it in a file and give its path."
        )
    return text.valid_unicode(value, what)


def _distinct(values: list[str], what: str) -> list[str]:
    for value, count in Counter(values).items():
        if count > 1:
            raise InvalidValueError(f"The {what} {text.clip(value)!r} is a duplicate", "Give each once.")
    return values


def _deadline(given: str | datetime | timedelta) -> str:
    moment = clock.deadline(given, "deadline")
    if moment <= clock.now():
        raise InvalidValueError(
            f"The deadline {clock.format_time(moment)} has passed",
            "Give a later time (UTC unless it has an offset), or a duration such as 30m.",
        )
    return clock.format_time(moment)
