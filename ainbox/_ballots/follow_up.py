"""What follows from a stored ballot: its mirror, its mail and its place in the indexes.

Every reader takes these steps if they are still due, so a process may die between any two.
"""

from __future__ import annotations

from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.errors import UnreachableError
from ainbox._core.exchange.interface import Record

from . import index, legacy, letters
from .model import Ballot


def follow_up(
    context: Context, ballot: Ballot, stored: Record, folder: legacy.Folder, *, is_owed: bool
) -> bool:
    """False if the record has moved on, and has to be read again."""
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
            letters.invite(context, ballot)
        if invites or marker.opened is None:
            index.renew(exchange, marker, ballot)
        return
    if marker.owes_outcome:
        letters.announce(context, ballot)
    if is_pointed_at and is_mirrored:
        index.unmark(exchange, marker)
