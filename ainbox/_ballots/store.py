"""Reading and changing one ballot. Every change, the passing of a deadline too, is one compare-and-swap.

A reader stores an outcome before it reports one, so a concurrent vote is either counted or refused.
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

from . import index, legacy, mail, record, roles, rules, signatures
from .model import Ballot, Damage, Kind

DAMAGE_REMEDY = "Mend the file, or move it away."
Change = Callable[[Ballot, datetime], Ballot]


class DamagedBallotError(StorageError):
    def __init__(self, damage: Damage) -> None:
        super().__init__(str(damage), DAMAGE_REMEDY)
        self.damage = damage


def load(context: Context, kind: Kind, ballot_id: str, change: Change | None = None) -> Ballot | None:
    """The ballot, brought up to date and then changed. Without a change, a read-only exchange will do."""
    if not ids.is_id(ballot_id):
        return None
    has_changed = False
    while True:
        stored = context.exchange.get(kind.collection, ballot_id)
        folder = mirror_folder(context, kind, ballot_id)
        before = parsed(kind, stored) if stored else unrecorded(context, kind, ballot_id, folder)
        if before is None:
            return None
        now = clock.now()
        ballot = offered = legacy.merged(before, folder, context.report_damage, include_our_copies=not stored)
        if ballot.close != before.close and folder != mirror_folder(context, kind, ballot_id):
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
            else signatures.verified_only(context, ballot, now, offered=offered)
        )
        if stored is None or ballot != before:
            ended_under_0_2 = stored is None and legacy.is_finished(folder) and not ballot.is_open
            if ended_under_0_2 and legacy.damaged(ballot, folder):
                return change(view, now) if change else view  # Storing it would lose the damaged vote.
            try:
                _swap(context, ballot, stored, announce=not ended_under_0_2)
            except UnreachableError:
                if change:
                    raise
                return view
        elif change and (changed := rules.concluded(change(view, now), now)) != view:
            if _swap(context, changed, stored, announce=True):
                change, has_changed = None, True
        elif view != ballot and not void:
            return view  # The stored ballot has refused acts, so do not mirror or announce it.
        elif _follow_up(context, ballot, stored, folder, has_changed=has_changed):
            return view


def peek(context: Context, kind: Kind, ballot_id: str) -> Ballot | None:
    """What `load` would give, with nothing stored. A vote that races it may yet change the outcome."""
    if not ids.is_id(ballot_id):
        return None
    stored = context.exchange.get(kind.collection, ballot_id)
    folder = mirror_folder(context, kind, ballot_id)
    ballot = parsed(kind, stored) if stored else unrecorded(context, kind, ballot_id, folder)
    if ballot is None or signatures.why_void(context, ballot):
        return None
    if not (stored and context.requires_signed):
        ballot = legacy.merged(ballot, folder, ignore_damage, include_our_copies=not stored)
    return signatures.verified_only(context, rules.concluded(ballot, clock.now()), clock.now())


def mirror_folder(context: Context, kind: Kind, ballot_id: str) -> legacy.Folder:
    mirror = context.exchange.mirror
    return mirror.read(kind.collection, ballot_id) if mirror else {}


def create(context: Context, ballot: Ballot) -> None:
    """The ballot exists once its marker does: any reader that finds the marker stores the record."""
    if not index.mark(context.exchange, ballot, invite=True):
        raise StorageError(f"The id {ballot.id} is taken", "Try again.")
    with context.warn_on_error(f"{ballot.kind.label} {ballot.id} exists, but is not fully stored yet"):
        # A change, even one that does nothing, makes `load` raise its write errors.
        load(context, ballot.kind, ballot.id, change=lambda same, _: same)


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
        return legacy.read_definition(kind, ballot_id, folder)
    except Malformed as fault:
        file = folder.get(legacy.DEFINITION) or next(iter(folder.values()))
        raise DamagedBallotError(Damage(file.place, str(fault))) from None


def _swap(context: Context, ballot: Ballot, stored: Record | None, *, announce: bool) -> bool:
    if announce or ballot.is_open or ballot.blocked_scope:
        index.mark(context.exchange, ballot, announce=announce)
    return context.exchange.put(ballot.kind.collection, ballot.id, record.stored(ballot), replacing=stored)


def _follow_up(
    context: Context, ballot: Ballot, stored: Record, folder: legacy.Folder, *, has_changed: bool
) -> bool:
    """Update the mirror, send the mail and update the indexes. False if the record must be read again.

    Every reader takes the steps that are still due, so a process may die between any two.
    """
    exchange = context.exchange
    tolerated = () if has_changed else (UnreachableError,)  # A reader may well be unable to write.
    is_mirrored = False
    with (
        context.warn_on_error(f"AInbox 0.2 sees an outdated {ballot.kind.name} {ballot.id}"),
        suppress(*tolerated),
    ):
        changes = legacy.files_to_write(ballot, folder)
        if exchange.mirror and changes and not exchange.mirror.write(ballot.kind.collection, stored, changes):
            return False
        is_mirrored = True
    with (
        context.warn_on_error(f"The mail about {ballot.kind.name} {ballot.id} is delayed"),
        suppress(*tolerated),
    ):
        if marker := index.marker(exchange, ballot.kind, ballot.id):
            _send_mail_and_index(context, ballot, marker, is_mirrored)
    return True


def _send_mail_and_index(context: Context, ballot: Ballot, marker: index.Marker, is_mirrored: bool) -> None:
    exchange = context.exchange
    is_indexed = index.update_pointers(exchange, [ballot])
    if ballot.is_open:
        invites = marker.invitations_due and roles.is_creator(context, ballot)
        if invites:
            mail.invite(context, ballot)
        if invites or marker.opened is None:
            index.renew(exchange, marker, ballot)
        return
    if marker.outcome_due:
        mail.announce(context, ballot)
    if is_indexed and is_mirrored:
        index.unmark(exchange, marker)
