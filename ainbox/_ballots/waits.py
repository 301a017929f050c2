"""Waiting for a ballot or a gate, woken by a change to a record, by AInbox 0.2's files, or by a deadline."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, TimedOutError
from ainbox._core.exchange import activity
from ainbox._core.wait import SAFETY_POLL_SECONDS, Watch

from . import actions, gate, wording
from .kinds import MOTION, Kind
from .legacy import MOST_FOLDERS_WATCHED
from .model import Ballot

State = TypeVar("State")


def for_ballot(
    context: Context, kind: Kind, ballot_id: str, timeout: float | None, poll: float | None
) -> Ballot:
    def pending(ballot: Ballot) -> list[Ballot] | None:
        return [ballot] if ballot.is_open and not ballot.all_have_voted else None

    observe = partial(actions.existing, context, kind, ballot_id)
    ballot = _wait(context, kind, observe, pending, timeout, poll, {"ballot": ballot_id})
    if pending(ballot):
        whom = f", waiting for {', '.join(ballot.remaining_voters)}" if ballot.remaining_voters else ""
        raise TimedOutError(
            f"{kind.label} {ballot.id} is still open after {timeout:g} s{whom}",
            f"Wait again, or see `{wording.show_command(ballot)}`.",
        )
    return ballot


def for_gate(context: Context, asked: gate.Demand, timeout: float) -> gate.Verdict:
    def pending(verdict: gate.Verdict) -> list[Ballot] | None:
        return None if verdict.is_final else verdict.open

    observe = partial(gate.judge, context, asked)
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
    follower = _Follower(context, kind)
    last: list[State] = []

    def look() -> bool | None:
        last[:] = [observe()]
        ballots = pending(last[0])
        if ballots is None:
            return True
        follower.follow(ballots)
        return None

    watches: list[Watch] = [partial(context.exchange.on_records, kind.collection), follower.watch]
    activity.wait_until(context, "votes", look, watches, timeout, poll or SAFETY_POLL_SECONDS, detail=detail)
    return last[0]


class _Follower:
    """Watches the deadlines and the mirrored folders of ballots, as they turn up."""

    def __init__(self, context: Context, kind: Kind) -> None:
        self._mirror = context.exchange.mirror
        self._kind = kind
        self._wake: Callable[[], None] | None = None
        self._stack = ExitStack()
        self._followed: set[str] = set()
        self._alarm: threading.Timer | None = None

    @contextmanager
    def watch(self, wake: Callable[[], None]) -> Iterator[None]:
        self._wake = wake
        with self._stack:
            self._stack.callback(self._set_alarm, None)
            yield

    def follow(self, ballots: list[Ballot]) -> None:
        if self._wake is None:
            return
        self._set_alarm(
            min((ballot.deadline.timestamp() for ballot in ballots if ballot.deadline), default=None)
        )
        for ballot in ballots:
            if (
                self._mirror
                and ballot.id not in self._followed
                and len(self._followed) < MOST_FOLDERS_WATCHED
            ):
                self._followed.add(ballot.id)
                self._stack.enter_context(
                    self._mirror.on_change(self._kind.collection, ballot.id, self._wake)
                )
                self._wake()  # For what was written before the watch began.

    def _set_alarm(self, moment: float | None) -> None:
        if self._alarm:
            self._alarm.cancel()
        if moment is not None and self._wake:
            self._alarm = threading.Timer(min(moment - time.time(), threading.TIMEOUT_MAX / 2), self._wake)
            self._alarm.daemon = True
            self._alarm.start()
