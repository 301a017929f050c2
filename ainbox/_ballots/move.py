"""The ballots' part in `exchange move`. A gate that was shut on the source is shut on the target."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ainbox._core.context import Context
from ainbox._core.exchange.interface import Exchange

from . import index, listing
from .model import KINDS, MOTION, Ballot
from .record import LEFT_BEHIND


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
    placeholder = {LEFT_BEHIND: source.location}
    for stored in target.records(MOTION.collection):
        if stored.value == placeholder and stored.key not in unreadable:
            target.delete(MOTION.collection, stored)
    for key in unreadable:
        target.put(MOTION.collection, key, placeholder, replacing=None)
