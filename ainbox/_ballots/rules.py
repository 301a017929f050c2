"""Which acts a ballot admits, and what outcome they give. Nothing here reads a store or a clock."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import Any

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.names import normal_name
from ainbox._core.system import clock
from ainbox._core.system.text import clip, has_line_break, valid_unicode

from .model import ACCEPTED, MOTION, REJECTED, YES, Act, Ballot

BY_VOTES, BY_DEADLINE, BY_CLOSE = "votes", "deadline", "close"
_LONGEST_LINE = 2_000


def decision(ballot: Ballot) -> str | None:
    """The status that the votes give. Only those on a motion give one."""
    if ballot.kind is not MOTION:
        return None
    yes, missing = ballot.counts[YES], len(ballot.remaining_voters)
    required = ballot.definition["required_yes"]
    if yes >= required and len(ballot.votes) >= ballot.definition["quorum"]:
        return ACCEPTED
    return REJECTED if yes + missing < required or not missing else None


def outcome_of(ballot: Ballot, *, overdue: bool) -> dict[str, Any] | None:
    """The outcome that the acts give, whatever outcome is stored."""
    if ballot.close:
        return {"status": ballot.close["status"], "cause": BY_CLOSE, "at": ballot.close["closed_at"]}
    if status := decision(ballot):
        last = max((clock.parse_time(vote["voted_at"]) for vote in ballot.votes), default=ballot.created_at)
        return {"status": status, "cause": BY_VOTES, "at": clock.format_time(last)}
    if overdue and ballot.deadline:
        at = clock.format_time(ballot.deadline)
        return {"status": ballot.kind.at_deadline, "cause": BY_DEADLINE, "at": at}
    return None


def is_overdue(ballot: Ballot, moment: datetime) -> bool:
    return ballot.deadline is not None and ballot.deadline <= moment


def concluded(ballot: Ballot, now: datetime) -> Ballot:
    if not ballot.is_open:
        return ballot
    return replace(ballot, outcome=outcome_of(ballot, overdue=is_overdue(ballot, now)))


def matching_choice(ballot: Ballot, given: str) -> str:
    """The ballot's own spelling of `given`, if it has one."""
    if given in ballot.choices:
        return given
    wanted = normal_name(given).lower() if ballot.kind is MOTION else normal_name(given)
    return next((choice for choice in ballot.choices if normal_name(choice) == wanted), given)


def check_vote(ballot: Ballot, vote: Act) -> None:
    kind, voter, choice = ballot.kind, vote["voter"], vote[ballot.kind.choice_field]
    if ballot.participants and voter not in ballot.participants:
        raise InvalidValueError(
            f"{clip(voter)!r} is not a participant of {kind.name} {ballot.id}",
            f"Its participants are {_listed(ballot.participants)}.",
        )
    allowed = ballot.choices_for(voter)
    if choice not in allowed:
        fault = (
            f"{clip(voter)!r} cannot vote for themselves in"
            if choice in ballot.choices
            else f"{clip(choice)!r} is not a choice in"
        )
        hint = f"Choose from {_listed(allowed)}." if allowed else "There is no other candidate."
        raise InvalidValueError(f"{fault} {kind.name} {ballot.id}", hint)


def with_vote(ballot: Ballot, vote: Act) -> Ballot:
    _check_open(ballot)
    check_vote(ballot, vote)
    others = (other for other in ballot.votes if other["voter"] != vote["voter"])
    return replace(ballot, votes=(*others, vote))


def with_close(ballot: Ballot, close: Act) -> Ballot:
    """Closing a ballot as what it already is changes nothing, so a close can be repeated."""
    if ballot.status == close["status"]:
        return ballot
    _check_open(ballot)
    return replace(ballot, close=close)


def _check_open(ballot: Ballot) -> None:
    if not ballot.is_open:
        raise InvalidValueError(
            f"{ballot.kind.label} {ballot.id} is not open: it is {ballot.status}, and that is final",
            f"To decide again, use `mailbox create-{ballot.kind.name}`.",
        )


def _listed(values: list[str]) -> str:
    return clip(", ".join(repr(clip(value)) for value in values), 400)


def checked_line(value: str, what: str) -> str:
    value = valid_unicode(value, what).strip()
    if not value or has_line_break(value) or len(value) > _LONGEST_LINE:
        raise InvalidValueError(
            f"The {what} {clip(value)!r} is {'not one short line' if value else 'empty'}",
            f"Give one line of up to {_LONGEST_LINE} characters.",
        )
    return normal_name(value)
