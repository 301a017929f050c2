"""What an agent does with ballots: create, find, list, vote and close."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, MailboxError, NotFoundError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.mail import routing
from ainbox._core.message import ids, names
from ainbox._core.system import clock
from ainbox._core.system.text import clip, valid_unicode

from . import index, listing, mail, refs, roles, rules, signatures, store
from .gate import motions_for_gate
from .model import DEFAULT_SCOPE, ELECTION, KINDS, MICROSECONDS, MOTION, OPEN, Act, Ballot, Kind

ANY_STATUS = "all"
_LONGEST_TEXT = 65_536


def create(
    context: Context,
    kind: Kind,
    topic: str,
    *,
    audience_of: Callable[[str], list[str]],
    choices: Iterable[str] = (),
    participants: Iterable[str] = (),
    description: str = "",
    deadline: str | datetime | timedelta | None = None,
    scope: str | None = None,
    quorum: int | None = None,
    required_yes: int | None = None,
    advisory: bool = False,
    ref: str | None = None,
) -> Ballot:
    voters, choices, last_order = _participants(context, participants, audience_of), list(choices), 0
    if kind is MOTION:
        if choices:
            raise UsageError("A motion's choices are yes and no", "Give none, or create a poll.")
        scope = rules.checked_line(scope, "scope") if scope and scope.strip() else DEFAULT_SCOPE
        ref = None if ref is None else refs.resolve(context, ref)[0]
        thresholds = _thresholds(len(voters), quorum, required_yes)
        terms = {"scope": scope, **thresholds, "blocking": not advisory, "ref": ref}
        last_order = _last_order(context, scope)
    elif advisory or any(term is not None for term in (scope, quorum, required_yes, ref)):
        raise UsageError("Only a motion has a scope, a ref or thresholds, or is advisory", "Leave them out.")
    else:
        terms = _choice_terms(context, kind, choices)
    moment = time.time_ns() // 1000
    second, fraction = divmod(moment, MICROSECONDS)
    definition = {
        "kind": kind.name,
        "id": ids.new_id(fraction),
        kind.topic_field: rules.checked_line(topic, kind.topic_field),
        **terms,
        "created_by": context.agent,
        "origin": routing.own_address(context),
        "created_at": clock.format_time(clock.from_epoch(second)),
        "order": max(moment, last_order + 1),  # This clock may be behind.
        "participants": voters,
        "description": _text(description, "description"),
        "deadline": None if deadline is None else _deadline(deadline),
    }
    ballot = Ballot(kind=kind, definition=signatures.signed(context, "ballot", definition))
    presence.announce(context)
    presence.check_recipients(context, voters, strict=False)
    if not index.is_complete(context.exchange):
        listing.reindex(context, even_if_empty=True)
    store.create(context, ballot)
    return ballot


def invitations_sent(context: Context, ballot: Ballot) -> int:
    """How many invitations are known to have been sent. Never fails, or the caller might create it again."""
    with context.ignoring_errors():
        marker = index.marker(context.exchange, ballot.kind, ballot.id)
        return 0 if marker and marker.invitations_due else len(ballot.participants)
    return 0


def get(
    context: Context,
    kind: Kind,
    ballot_id: str,
    change: store.Change | None = None,
    *,
    missing: type[MailboxError] = InvalidValueError,
) -> Ballot:
    ballot_id = ballot_id.strip().removeprefix(f"{kind.name}:")  # As a correlation id has it.
    if ballot := store.load(context, kind, ballot_id, change):
        return ballot
    hint = f"`mailbox list-{kind.collection}` lists them."
    for other in KINDS.values():
        if other is not kind and ballot_id.isascii() and context.exchange.get(other.collection, ballot_id):
            hint = f"That id is among the {other.collection}: see `mailbox show-{other.name}`."
    raise missing(f"{kind.label} {clip(ballot_id)!r} not found", hint)


def show(context: Context, kind: Kind, ballot_id: str) -> Ballot:
    return get(context, kind, ballot_id, missing=NotFoundError)


def vote(context: Context, kind: Kind, ballot_id: str, choice: str, reason: str = "") -> Ballot:
    def cast(ballot: Ballot, now: datetime) -> Ballot:
        roles.check_voter(context, ballot)
        return rules.with_vote(ballot, _new_vote(context, ballot, choice, reason, now))

    presence.announce(context)
    voted = get(context, kind, ballot_id, cast)
    mail.archive_invitation(context, voted)
    return voted


def close(context: Context, kind: Kind, ballot_id: str, status: str | None, reason: str = "") -> Ballot:
    def end(ballot: Ballot, now: datetime) -> Ballot:
        return rules.with_close(ballot, _new_close(context, ballot, status, reason, now))

    presence.announce(context)
    return get(context, kind, ballot_id, end)


def matching(
    context: Context,
    kinds: Sequence[Kind],
    status: str,
    participant: str | None = None,
    creator: str | None = None,
) -> list[Ballot]:
    """Newest first. A ballot without participants is anyone's."""
    statuses = dict.fromkeys([ANY_STATUS, OPEN, *(ending for kind in kinds for ending in kind.endings)])
    if status not in statuses:
        raise InvalidValueError(f"{clip(status)!r} is no status here", f"Give one of {', '.join(statuses)}.")
    participant = participant and context.agent_named(participant, "participant")
    creator = creator and context.agent_named(creator, "creator")

    def matches(ballot: Ballot) -> bool:
        may_vote = not (participant and ballot.participants) or participant in ballot.participants
        return ballot.kind in kinds and may_vote and (not creator or creator == ballot.creator)

    found = (
        listing.unfinished(context, kinds, matches) if status == OPEN else listing.everything(context, kinds)
    )
    found.report_damage()
    return [ballot for ballot in found.ballots if matches(ballot) and status in (ANY_STATUS, ballot.status)]


def _last_order(context: Context, scope: str) -> int:
    motions = motions_for_gate(context, scope, []).blocking(scope)
    latest = index.latest(context.exchange, scope)  # It may be that of a motion which is damaged or gone.
    return max([latest.order if latest else 0, *(motion.order for motion in motions)])


def _new_vote(context: Context, ballot: Ballot, choice: str, reason: str, now: datetime) -> Act:
    act = {
        **_binding(ballot),
        "voter": context.agent,
        "origin": routing.own_address(context),
        ballot.kind.choice_field: rules.matching_choice(ballot, valid_unicode(choice, "choice")),
        **({"reason": _text(reason, "reason")} if reason or ballot.kind is MOTION else {}),
        "voted_at": clock.format_time(now),
    }
    return signatures.signed(context, "vote", act, ballot)


def _new_close(context: Context, ballot: Ballot, status: str | None, reason: str, now: datetime) -> Act:
    endings = ballot.kind.endings
    if status is not None and status not in endings:
        raise InvalidValueError(
            f"No {ballot.kind.name} can be closed as {clip(status)!r}", f"Give {' or '.join(endings)}."
        )
    act = {
        **_binding(ballot),
        "closed_by": context.agent,
        "status": status or endings[0],
        "reason": _text(reason, "reason"),
        "closed_at": clock.format_time(now),
    }
    return signatures.signed(context, "close", act, ballot)


def _choice_terms(context: Context, kind: Kind, choices: Iterable[str]) -> dict[str, Any]:
    what = kind.choice_field
    listed = (
        _distinct([context.agent_named(one, what) for one in choices], what)
        if kind is ELECTION
        else _distinct([rules.checked_line(c, what) for c in choices], what)
    )
    if not listed:
        raise InvalidValueError(f"The {kind.name} has no {kind.choices_field}", f"Give --{what} for each.")
    return {str(kind.choices_field): listed}


def _thresholds(voters: int, quorum: int | None, required_yes: int | None) -> dict[str, Any]:
    if not voters:
        raise InvalidValueError("The motion has no participants", "Give --participant for each voter.")
    quorum = voters if quorum is None else quorum
    required_yes = quorum if required_yes is None else required_yes
    for flag, number in (("--quorum", quorum), ("--required-yes", required_yes)):
        if type(number) is not int or not 1 <= number <= voters:
            raise InvalidValueError(
                f"{flag} {number} is out of range",
                f"Give a number from 1 to {voters}, the number of participants.",
            )
    return {"quorum": quorum, "required_yes": required_yes}


def _participants(
    context: Context, values: Iterable[str], audience_of: Callable[[str], list[str]]
) -> list[str]:
    """`@name` stands for those whom mail to it would reach now, less those who have left."""
    given = [value.strip(" ") for value in values]
    named = _agents((value for value in given if not value.startswith("@")), "participant")
    groups = _agents((value[1:] for value in given if value.startswith("@")), "group")
    members = [name for group in groups for name in audience_of(group) if name not in named]
    absent = presence.departed(context, members)
    voters = [name for name in dict.fromkeys([*named, *members]) if name not in absent]
    if absent and not voters:  # An empty list would let anyone vote.
        raise InvalidValueError("All of the participants are gone", "`mailbox who` lists the other agents.")
    for fault in absent.values():
        context.warn(f"{fault}. It is no participant.")
    return voters


def _agents(values: Iterable[str], what: str) -> list[str]:
    return _distinct([names.checked_name(value, what) for value in values], what)


def _binding(ballot: Ballot) -> Act:
    return {"ballot": ballot.address, **({"ref": ballot.ref} if ballot.ref else {})}


def _text(value: str, what: str) -> str:
    if len(value) > _LONGEST_TEXT:
        raise InvalidValueError(
            f"The {what} is longer than {_LONGEST_TEXT} characters", "Save it in a file and give its path."
        )
    return valid_unicode(value, what)


def _distinct(values: list[str], what: str) -> list[str]:
    for value, count in Counter(values).items():
        if count > 1:
            raise InvalidValueError(f"The {what} {clip(value)!r} is a duplicate", "Give each once.")
    return values


def _deadline(given: str | datetime | timedelta) -> str:
    moment = clock.deadline(given, "deadline")
    if moment <= clock.now():
        raise InvalidValueError(
            f"The deadline {clock.format_time(moment)} has passed",
            "Give a later time (UTC unless it has an offset), or a duration such as 30m.",
        )
    return clock.format_time(moment)
