"""Finding many ballots: all of a kind, or the unfinished ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.errors import UnreachableError
from ainbox._core.message import ids

from . import index, store
from .model import KINDS, MOTION, Ballot, Damage, Kind


class Listing:
    """Ballots, each up to date, and the records that could not be read."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._found: dict[tuple[Kind, str], Ballot] = {}
        self.damaged: dict[tuple[Kind, str], Damage] = {}

    @property
    def ballots(self) -> list[Ballot]:
        """Newest first."""
        return sorted(self._found.values(), key=lambda ballot: (ballot.order, ballot.id), reverse=True)

    def blocking(self, scope: str) -> list[Ballot]:
        """The blocking motions of a scope, open or not, newest first."""
        return [ballot for ballot in self.ballots if ballot.blocked_scope == scope]

    def add(self, kind: Kind, ballot_id: str) -> bool:
        """Whether there is such a ballot, damaged or not."""
        key = (kind, ballot_id)
        if key not in self._found and key not in self.damaged:
            try:
                if not (ballot := store.load(self._context, kind, ballot_id)):
                    return False
                self._found[key] = ballot
            except store.DamagedBallotError as error:
                self.damaged[key] = error.damage
        return True

    def differs_from_index(self, motion_id: str, scope: str, order: int) -> bool:
        """An altered motion is void, but a gate would miss it if its scope or order was what changed."""
        motion = self._found.get((MOTION, motion_id))
        return motion is not None and (motion.blocked_scope, motion.order) != (scope, order)

    def add_all(self, kinds: Sequence[Kind]) -> None:
        exchange = self._context.exchange
        for marker in index.markers(exchange):
            if marker.kind in kinds:
                self.add(marker.kind, marker.id)
        for kind in kinds:
            for stored in exchange.records(kind.collection):
                with suppress(store.DamagedBallotError):
                    ballot = store.parsed(kind, stored)
                    if not (ballot.is_open or self._context.requires_signed) and ids.is_id(stored.key):
                        self._found[kind, stored.key] = ballot
                self.add(kind, stored.key)
            for key in exchange.mirror.keys(kind.collection) if exchange.mirror else ():
                self.add(kind, key)

    def report_damage(self) -> None:
        for damage in self.damaged.values():
            self._context.report_damage(*damage)


def everything(context: Context, kinds: Sequence[Kind]) -> Listing:
    found = Listing(context)
    found.add_all(kinds)
    return found


def unfinished(context: Context, kinds: Sequence[Kind], matters: Callable[[Ballot], bool]) -> Listing:
    """The open ballots whose definition `matters` accepts, and perhaps others."""
    exchange = context.exchange
    if not index.is_complete(exchange):
        return reindex(context)
    found = Listing(context)
    # AInbox 0.2's new ballots come first: if another process imports one meanwhile, its marker is seen below.
    for kind in kinds:
        for key in exchange.mirror.newcomers(kind.collection) if exchange.mirror else ():
            found.add(kind, key)
    for marker in index.markers(exchange):
        opened = marker.opened
        if (
            marker.kind in kinds
            and (opened is None or matters(opened))
            and not found.add(marker.kind, marker.id)
        ):
            with suppress(UnreachableError):
                index.unmark(exchange, marker)
    return found


def reindex(context: Context, *, even_if_empty: bool = False) -> Listing:
    """Every ballot. Where the exchange can be written to, the indexes are complete afterwards."""
    exchange, found = context.exchange, everything(context, list(KINDS.values()))
    ballots = found.ballots
    if ballots or found.damaged or even_if_empty:
        with suppress(UnreachableError):
            for ballot in ballots:
                if ballot.is_open:
                    index.mark(exchange, ballot)
            for kind, key in found.damaged:
                index.mark_damaged(exchange, kind, key)
            index.update_pointers(exchange, ballots, is_every_ballot=True)
            index.mark_complete(exchange)
    return found
