"""Waiting for a ballot or a gate, woken by a change to a record, by AInbox 0.2's files, or by a deadline."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, TimedOutError
from ainbox._core.notices import Triggers
from ainbox._core.wait import wait_until

from . import actions, gate, wording
from .legacy import MOST_FOLDERS_WATCHED
from .model import MOTION, Ballot, Kind

State = TypeVar("State")


def for_ballot(
    context: Context, kind: Kind, ballot_id: str, timeout: float | None, poll: float | None
) -> Ballot:
    def pending(ballot: Ballot) -> list[Ballot] | None:
        return [ballot] if ballot.is_open and not ballot.all_have_voted else None

    observe = partial(actions.get, context, kind, ballot_id)
    ballot = _wait(context, kind, observe, pending, timeout, poll, {"ballot": ballot_id})
    if pending(ballot):
        whom = f", waiting for {', '.join(ballot.remaining_voters)}" if ballot.remaining_voters else ""
        raise TimedOutError(
            f"{kind.label} {ballot.id} is still open after {timeout:g} s{whom}",
            f"Wait again, or see `{wording.show_command(ballot)}`.",
        )
    return ballot


def for_gate(context: Context, asked: gate.Request, timeout: float) -> gate.Verdict:
    def pending(verdict: gate.Verdict) -> list[Ballot] | None:
        return None if verdict.is_final else verdict.open

    observe = partial(gate.check_gate, context, asked)
    return _wait(context, MOTION, observe, pending, timeout, None, {"scope": asked.scope})


def _wait(
    context: Context,
    kind: Kind,
    observe: Callable[[], State],
    pending: Callable[[State], list[Ballot] | None],
    timeout: float | None,
    poll: float | None,
    detail: dict[str, str],
) -> State:
    """The last state observed. `pending` gives the ballots that it hangs on, or None to stop."""
    if poll is not None and not (0 < poll < math.inf):
        raise InvalidValueError(
            f"The poll interval {poll} is not usable", "Give a number of seconds above 0."
        )
    last: list[State] = []

    def look() -> bool | None:
        last[:] = [observe()]
        return True if pending(last[0]) is None else None

    def triggers() -> Triggers:
        ballots, mirror = pending(last[0]) or [], context.exchange.mirror
        ids = [ballot.id for ballot in ballots[:MOST_FOLDERS_WATCHED]]
        return Triggers(
            paths=tuple(mirror.watch_paths(kind.collection, ids)) if mirror else (),
            collections=(kind.collection,),
            due=min((ballot.deadline for ballot in ballots if ballot.deadline), default=None),
        )

    wait_until(context, "votes", look, triggers, timeout, poll=poll, detail=detail)
    return last[0]
