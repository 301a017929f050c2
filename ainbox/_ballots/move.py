"""The ballots' part in `exchange move` and in a change of team. A gate that was shut stays shut."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from ainbox._core.context import Context
from ainbox._core.exchange.interface import Exchange, Record
from ainbox._core.exchange.records import Value, update
from ainbox._core.mail import routing
from ainbox._core.system import clock

from . import index, listing, record, store
from .model import KINDS, MOTION, Ballot


@contextmanager
def rebuilding_indexes(source: Context, target: Context) -> Iterator[None]:
    """The records are copied while the block runs."""
    found = listing.everything(source, list(KINDS.values()))  # This gives the ballots of AInbox 0.2 records.
    motions = {ballot.id for ballot in found.ballots if ballot.kind is MOTION}
    motions |= {key for kind, key in found.damaged if kind is MOTION}
    found.report_damage()
    # First, so that a gate misses the motions which a killed move has not brought.
    index.merge_pointers(source.exchange, target.exchange)
    _add_placeholders(source.exchange, target.exchange, motions)
    index.mark_incomplete(target.exchange)
    yield
    for ballot in found.ballots:
        ours, theirs = (index.marker(side.exchange, ballot.kind, ballot.id) for side in (source, target))
        if ours and ours.invitations_due and not theirs:
            index.mark(target.exchange, ballot, invite=True)
        elif theirs and not ours and _ended_alike(ballot, target):
            index.note_announced(target.exchange, theirs)
    listing.reindex(target)


def _ended_alike(ballot: Ballot, target: Context) -> bool:
    stored = target.exchange.get(ballot.kind.collection, ballot.id)
    return bool(ballot.outcome and stored and stored.value and stored.value.get("outcome") == ballot.outcome)


def _add_placeholders(source: Exchange, target: Exchange, motions: set[str]) -> None:
    """A motion that cannot be copied may be a rejection, so the target gets a damaged record for it."""
    unreadable = motions - {
        stored.key for stored in source.records(MOTION.collection) if stored.value is not None
    }
    placeholder = {record.LEFT_BEHIND: source.location}
    for stored in target.records(MOTION.collection):
        if stored.value == placeholder and stored.key not in unreadable:
            target.delete(MOTION.collection, stored)
    for key in unreadable:
        target.put(MOTION.collection, key, placeholder, replacing=None)


def copy_of_project(source: Context, target: Context, agents: Collection[str]) -> None:
    """The ballots that were opened in the project. Of those that do not say where, the ones by `agents`."""
    for ballot in listing.everything(source, list(KINDS.values())).ballots:
        is_ours = (
            routing.is_from_here(source, ballot.route) if ballot.route.origin else ballot.creator in agents
        )
        if is_ours and (stored := source.exchange.get(ballot.kind.collection, ballot.id)):
            index.mark_incomplete(target.exchange)
            ours = store.parsed(ballot.kind, stored)
            update(target.exchange, ballot.kind.collection, ballot.id, partial(_merged, ours))
            absent = [one for one in ballot.remaining_voters if one not in agents]
            if ballot.is_open and absent and ballot.creator in agents:
                source.warn(
                    f"{ballot.kind.label} {ballot.id} has moved too, but waits for {', '.join(absent)}, "
                    f"who did not. `mailbox close-{ballot.kind.name} --id {ballot.id}` ends it."
                )
    listing.reindex(target)


def _merged(ours: Ballot, stored: Record | None) -> Value:
    """The target has a copy if the project has been there before."""
    with suppress(store.DamagedBallotError):
        if stored and ours.is_open:
            theirs = store.parsed(ours.kind, stored)
            votes = sorted((*theirs.votes, *ours.votes), key=lambda vote: clock.parse_time(vote["voted_at"]))
            latest = tuple({vote["voter"]: vote for vote in votes}.values())
            return record.stored(replace(theirs, votes=latest) if theirs.is_open else theirs)
    return record.stored(ours)
