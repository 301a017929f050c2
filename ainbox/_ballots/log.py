"""Votes and outcomes in `log`. Nothing is stored, even for a ballot that is past its deadline."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from ainbox._core.context import Context
from ainbox._core.mail import routing
from ainbox._core.message.format import address_in
from ainbox._core.message.model import Route
from ainbox._core.notices import Triggers, quoted
from ainbox._core.system import clock
from ainbox._plugins.log import LogEntry

from . import store, wording
from .model import KINDS, MOTION, Ballot

_END_OF_SECOND = timedelta(microseconds=999_999)


def entries(context: Context) -> Iterator[LogEntry | Triggers]:
    yield Triggers(collections=tuple(kind.collection for kind in KINDS.values()))
    for kind in KINDS.values():
        for stored in context.exchange.records(kind.collection):
            with suppress(store.DamagedBallotError):  # Other commands report it.
                ballot: Ballot | None = store.parsed(kind, stored)
                if ballot and (ballot.is_open or context.requires_signed):
                    ballot = store.peek(context, kind, stored.key)
                if ballot and _is_of_project(context, ballot):
                    yield from _steps(ballot)


def _is_of_project(context: Context, ballot: Ballot) -> bool:
    """It was opened here, or someone has voted from here."""
    votes = filter(None, (address_in(vote.get("origin")) for vote in ballot.votes))
    return any(routing.is_from_here(context, route) for route in (ballot.route, *map(Route, votes)))


def _steps(ballot: Ballot) -> Iterator[LogEntry]:
    named = f"the {ballot.kind.name} {quoted(ballot.topic, 100)}"

    def entry(at: datetime, agent: str, text: str, body: str, *to: str) -> LogEntry:
        # Only the second is stored, and its invitation must come first.
        return LogEntry(
            at=at + _END_OF_SECOND, kind="vote", agent=agent, text=text, id=ballot.id, to=to, body=body
        )

    if not ballot.participants:  # Or its invitation is in the log.
        yield entry(ballot.created_at, ballot.creator, f"opened {named}", ballot.definition["description"])
    for vote in ballot.votes:
        text = f"voted {quoted(vote[ballot.kind.choice_field], 100)} in {named}"
        yield entry(clock.parse_time(vote["voted_at"]), vote["voter"], text, vote.get("reason", ""))
    if ballot.outcome:
        close = ballot.close or {}
        closer = close.get("closed_by") or ""
        text = f"closed {named}" if closer else f"{named} ended"
        text += f" as {ballot.status}" * (ballot.kind is MOTION) + f": {wording.result(ballot)}"
        at = clock.parse_time(ballot.outcome["at"])
        yield entry(at, closer, text, close.get("reason", ""), ballot.creator, *ballot.participants)
