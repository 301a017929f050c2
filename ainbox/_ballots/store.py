"""Reading and changing one ballot. Every change, the passing of a deadline too, is one compare-and-swap.

A reader stores an outcome before it reports one, so a vote that races it either is in it or is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from .._core import clock, ids
from .._core.errors import Malformed, StorageError, UnreachableError
from .._core.exchange import Record
from .._core.session import Session
from . import index, legacy, record, rules
from .kinds import Kind
from .model import Ballot, Damage

Change = Callable[[Ballot, datetime], Ballot]


class DamagedBallotError(StorageError):
    def __init__(self, damage: Damage) -> None:
        super().__init__(f"{damage.place} is damaged: {damage.cause}", "Mend the file, or move it away.")
        self.damage = damage


def load(session: Session, kind: Kind, ballot_id: str, change: Change | None = None) -> Ballot | None:
    """The ballot brought up to date, and then changed. Without a change, reading is all that it needs."""
    if not ids.is_id(ballot_id):
        return None
    exchange, has_changed = session.exchange, False
    while True:
        stored = exchange.get(kind.collection, ballot_id)
        folder = exchange.mirror.read(kind.collection, ballot_id) if exchange.mirror else {}
        before = parsed(kind, stored) if stored else _unrecorded(session, kind, ballot_id, folder)
        if before is None:
            return None
        now, ballot = clock.now(), before
        if ballot.is_open:
            ballot = legacy.taken_in(ballot, folder, session.report_damage, copies_too=not stored)
            ballot = rules.concluded(ballot, now)
        if stored and ballot == before:
            if change:
                ballot = rules.concluded(change(ballot, now), now)
            if ballot != before:
                if _swap(session, ballot, stored, announce=True):
                    change, has_changed = None, True
            elif _follow_up(session, ballot, stored, folder, is_owed=has_changed):
                return ballot
            else:
                change = None
            continue
        try:
            _swap(session, ballot, stored, announce=bool(stored) or not legacy.is_finished(folder))
        except UnreachableError:
            if change:
                raise
            return ballot


def create(session: Session, ballot: Ballot) -> None:
    """The marker makes the ballot exist: whoever finds it stores the record."""
    if not index.mark(session.exchange, ballot, invite=True):
        raise StorageError(f"The id {ballot.id} is taken", "Try again.")
    with session.carrying_on(f"{ballot.kind.label} {ballot.id} exists, but is not fully stored yet"):
        load(session, ballot.kind, ballot.id, lambda unchanged, _: unchanged)


def parsed(kind: Kind, stored: Record) -> Ballot:
    try:
        return record.read(kind, stored.key, stored.value)
    except Malformed as fault:
        raise DamagedBallotError(Damage(stored.place, str(fault))) from None


def _unrecorded(session: Session, kind: Kind, ballot_id: str, folder: legacy.Folder) -> Ballot | None:
    marker = index.marker(session.exchange, kind, ballot_id)
    if opened := marker and marker.opened:
        return opened
    if not folder:
        return None
    try:
        return legacy.opened(kind, ballot_id, folder)
    except Malformed as fault:
        file = folder.get(legacy.DEFINITION) or next(iter(folder.values()))
        raise DamagedBallotError(Damage(file.place, str(fault))) from None


def _swap(session: Session, ballot: Ballot, stored: Record | None, *, announce: bool) -> bool:
    if announce or ballot.is_open or ballot.blocked_scope:
        index.mark(session.exchange, ballot, announce=announce)
    return session.exchange.put(ballot.kind.collection, ballot.id, record.stored(ballot), replacing=stored)


def _follow_up(
    session: Session, ballot: Ballot, stored: Record, folder: legacy.Folder, *, is_owed: bool
) -> bool:
    """Steps that anyone can repeat. False if the record has moved on, and they are to be taken afresh."""
    exchange = session.exchange
    tolerated = () if is_owed else (UnreachableError,)  # A reader may well be unable to write.
    is_mirrored = False
    with (
        session.carrying_on(f"AInbox 0.2 sees an outdated {ballot.kind.name} {ballot.id}"),
        suppress(*tolerated),
    ):
        changes = legacy.outdated(ballot, folder)
        if exchange.mirror and changes and not exchange.mirror.write(ballot.kind.collection, stored, changes):
            return False
        is_mirrored = True
    with (
        session.carrying_on(f"The mail about {ballot.kind.name} {ballot.id} is delayed"),
        suppress(*tolerated),
    ):
        if marker := index.marker(exchange, ballot.kind, ballot.id):
            _pay_debts(session, ballot, marker, is_mirrored)
    return True


def _pay_debts(session: Session, ballot: Ballot, marker: index.Marker, is_mirrored: bool) -> None:
    exchange = session.exchange
    is_pointed_at = index.point_at(exchange, [ballot])
    if ballot.is_open:
        invites = marker.owes_invitations and session.agent == ballot.creator
        if invites:
            from . import letters

            letters.invite(session, ballot)
        if invites or marker.opened is None:
            index.renew(exchange, marker, ballot, invite=False)
        return
    if marker.owes_outcome:
        from . import letters

        letters.announce(session, ballot)
    if is_pointed_at and is_mirrored:
        index.unmark(exchange, marker)
