"""Reading and changing one ballot. Every change, the passing of a deadline too, is one compare-and-swap.

A reader stores an outcome before it reports one, so a vote that races it either is in it or is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, Malformed, StorageError, UnreachableError
from ainbox._core.exchange.interface import Record
from ainbox._core.message import ids
from ainbox._core.message.storage import ignore_damage
from ainbox._core.system import clock

from . import index, legacy, mail, record, rules, signatures
from .model import Ballot, Damage, Kind

DAMAGE_REMEDY = "Mend the file, or move it away."
Change = Callable[[Ballot, datetime], Ballot]


class DamagedBallotError(StorageError):
    def __init__(self, damage: Damage) -> None:
        super().__init__(f"{damage.place} is damaged: {damage.cause}", DAMAGE_REMEDY)
        self.damage = damage


def load(context: Context, kind: Kind, ballot_id: str, change: Change | None = None) -> Ballot | None:
    """The ballot brought up to date, and then changed. Without a change, reading is all that it needs."""
    if not ids.is_id(ballot_id):
        return None
    has_changed = False
    while True:
        stored = context.exchange.get(kind.collection, ballot_id)
        folder = folder_of(context, kind, ballot_id)
        before = parsed(kind, stored) if stored else unrecorded(context, kind, ballot_id, folder)
        if before is None:
            return None
        now = clock.now()
        ballot = offered = legacy.taken_in(before, folder, context.report_damage, copies_too=not stored)
        if ballot.close != before.close and folder != folder_of(context, kind, ballot_id):
            continue  # AInbox 0.2 writes a deciding vote and then the status, and we listed between the two.
        void = signatures.why_void(context, before)
        if void and change:
            raise InvalidValueError(
                f"With require_signed, {kind.name} {ballot_id} is void, as {void}",
                f"See `mailbox keys list`, or decide anew with `mailbox create-{kind.name}`.",
            )
        if stored and context.requires_signed and not void:
            ballot = before  # An unsigned vote must not take the place of a signed one.
        ballot = rules.concluded(ballot, now)
        view = (
            signatures.as_void(ballot, void)
            if void
            else signatures.counted(context, ballot, now, offered=offered)
        )
        if stored is None or ballot != before:
            is_history = stored is None and legacy.is_finished(folder) and not ballot.is_open
            if is_history and legacy.damaged(ballot, folder):
                return change(view, now) if change else view  # Stored now, it would lack a vote for good.
            try:
                _swap(context, ballot, stored, announce=not is_history)
            except UnreachableError:
                if change:
                    raise
                return view
        elif change and (changed := rules.concluded(change(view, now), now)) != view:
            if _swap(context, changed, stored, announce=True):
                change, has_changed = None, True
        elif view != ballot and not void:
            return view  # What rests on refused acts is neither mirrored nor announced.
        elif _follow_up(context, ballot, stored, folder, is_owed=has_changed):
            return view


def glance(context: Context, kind: Kind, ballot_id: str) -> Ballot | None:
    """What `load` would give, with nothing stored. A vote that races it may yet change the outcome."""
    if not ids.is_id(ballot_id):
        return None
    stored = context.exchange.get(kind.collection, ballot_id)
    folder = folder_of(context, kind, ballot_id)
    ballot = parsed(kind, stored) if stored else unrecorded(context, kind, ballot_id, folder)
    if ballot is None or signatures.why_void(context, ballot):
        return None
    if not (stored and context.requires_signed):
        ballot = legacy.taken_in(ballot, folder, ignore_damage, copies_too=not stored)
    return signatures.counted(context, rules.concluded(ballot, clock.now()), clock.now())


def folder_of(context: Context, kind: Kind, ballot_id: str) -> legacy.Folder:
    mirror = context.exchange.mirror
    return mirror.read(kind.collection, ballot_id) if mirror else {}


def create(context: Context, ballot: Ballot) -> None:
    """The marker makes the ballot exist: whoever finds it stores the record."""
    if not index.mark(context.exchange, ballot, invite=True):
        raise StorageError(f"The id {ballot.id} is taken", "Try again.")
    with context.warn_on_error(f"{ballot.kind.label} {ballot.id} exists, but is not fully stored yet"):
        load(context, ballot.kind, ballot.id, change=lambda same, _: same)  # So that it has to write.


def parsed(kind: Kind, stored: Record) -> Ballot:
    try:
        return record.read(kind, stored.key, stored.value)
    except Malformed as fault:
        raise DamagedBallotError(Damage(stored.place, str(fault))) from None


def unrecorded(context: Context, kind: Kind, ballot_id: str, folder: legacy.Folder) -> Ballot | None:
    """A ballot that has no record yet, as its marker or its folder defines it."""
    marker = index.marker(context.exchange, kind, ballot_id)
    if opened := marker and marker.opened:
        return opened
    if not folder:
        return None
    try:
        return legacy.opened(kind, ballot_id, folder)
    except Malformed as fault:
        file = folder.get(legacy.DEFINITION) or next(iter(folder.values()))
        raise DamagedBallotError(Damage(file.place, str(fault))) from None


def _swap(context: Context, ballot: Ballot, stored: Record | None, *, announce: bool) -> bool:
    if announce or ballot.is_open or ballot.blocked_scope:
        index.mark(context.exchange, ballot, announce=announce)
    return context.exchange.put(ballot.kind.collection, ballot.id, record.stored(ballot), replacing=stored)


def _follow_up(
    context: Context, ballot: Ballot, stored: Record, folder: legacy.Folder, *, is_owed: bool
) -> bool:
    """Update the mirror, send the mail and update the indexes. False if the record must be read again.

    Every reader takes the steps that are still due, so a process may die between any two.
    """
    exchange = context.exchange
    tolerated = () if is_owed else (UnreachableError,)  # A reader may well be unable to write.
    is_mirrored = False
    with (
        context.warn_on_error(f"AInbox 0.2 sees an outdated {ballot.kind.name} {ballot.id}"),
        suppress(*tolerated),
    ):
        changes = legacy.outdated(ballot, folder)
        if exchange.mirror and changes and not exchange.mirror.write(ballot.kind.collection, stored, changes):
            return False
        is_mirrored = True
    with (
        context.warn_on_error(f"The mail about {ballot.kind.name} {ballot.id} is delayed"),
        suppress(*tolerated),
    ):
        if marker := index.marker(exchange, ballot.kind, ballot.id):
            _pay_debts(context, ballot, marker, is_mirrored)
    return True


def _pay_debts(context: Context, ballot: Ballot, marker: index.Marker, is_mirrored: bool) -> None:
    exchange = context.exchange
    is_pointed_at = index.point_at(exchange, [ballot])
    if ballot.is_open:
        invites = marker.owes_invitations and context.agent == ballot.creator
        if invites:
            mail.invite(context, ballot)
        if invites or marker.opened is None:
            index.renew(exchange, marker, ballot)
        return
    if marker.owes_outcome:
        mail.announce(context, ballot)
    if is_pointed_at and is_mirrored:
        index.unmark(exchange, marker)
