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

from . import index, legacy, listing, record, rules, store
from .model import KINDS, MOTION, Ballot

_MOVED = "moved"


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
        kind, route, has_moved = ballot.kind, ballot.route, ballot.creator in agents
        is_ours = routing.is_from_here(source, route) if route.origin else has_moved
        stored = source.exchange.get(kind.collection, ballot.id)
        if not (is_ours and stored) or _MOVED in ballot.unknown:
            continue
        ours = store.parsed(kind, stored)
        index.mark_incomplete(target.exchange)
        update(target.exchange, kind.collection, ours.id, partial(_arriving, target.exchange, ours))
        if ours.is_open and has_moved:
            _end_quietly(source, ours, stored)
            if absent := [one for one in ours.remaining_voters if one not in agents]:
                source.warn(
                    f"{kind.label} {ours.id} has moved too, but waits for {', '.join(absent)}, who did not. "
                    f"`mailbox close-{kind.name} --id {ours.id}` ends it."
                )
    listing.reindex(target)


def _arriving(target: Exchange, ours: Ballot, stored: Record | None) -> Value:
    """The target has a copy if the project has been there before."""
    with suppress(store.DamagedBallotError):
        if stored and ours.is_open:
            theirs = store.parsed(ours.kind, stored)
            if _MOVED not in theirs.unknown:
                return record.stored(theirs)
            if target.mirror:  # Or its status would be taken for a close by AInbox 0.2.
                target.mirror.write(ours.kind.collection, stored, legacy.files_to_write(ours, {}))
    return record.stored(ours)


def _end_quietly(source: Context, ballot: Ballot, stored: Record) -> None:
    """Or it would wait for ever for those who have left. No outcome is sent, since it goes on elsewhere."""
    now = clock.now()
    close = {
        "closed_by": None,
        "status": ballot.kind.endings[0],
        "reason": "It has moved to another exchange.",
        "closed_at": clock.format_time(now),
    }
    ended = rules.concluded(replace(ballot, close=close, unknown={**ballot.unknown, _MOVED: True}), now)
    if marker := index.marker(source.exchange, ballot.kind, ballot.id):
        index.note_announced(source.exchange, marker)
    source.exchange.put(ballot.kind.collection, ballot.id, record.stored(ended), replacing=stored)
    store.load(source, ballot.kind, ballot.id)
