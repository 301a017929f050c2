"""Two indexes in the exchange, so that notices and gates need not read every ballot.

A *marker* is stored before its ballot, and removed once that is finished, mirrored, announced and indexed.
Whoever finds one can complete what a killed process began. A *pointer* names the latest blocking
motion of a scope, or of a ref in it. Either can shut a gate, and neither can open one.
Each collection holds a record named `complete`. If either lacks it, both are rebuilt from the ballots.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ainbox._core.errors import Malformed
from ainbox._core.exchange.interface import Exchange, Record
from ainbox._core.exchange.records import Value, update, value_of
from ainbox._core.message import ids

from . import COMPLETE, MARKERS, record
from .model import KINDS, Ballot, Kind, address_of

_POINTERS = "motions-latest"
COLLECTIONS = (MARKERS, _POINTERS)


class Marker(NamedTuple):
    kind: Kind
    id: str
    stored: Record

    @property
    def opened(self) -> Ballot | None:
        """The ballot before any vote; None if only its record can tell."""
        definition = (self.stored.value or {}).get("definition")
        with suppress(Malformed):
            if isinstance(definition, dict):
                return record.read_definition(self.kind, self.id, definition)
        return None

    @property
    def invitations_due(self) -> bool:
        return (self.stored.value or {}).get("invite") is True

    @property
    def outcome_due(self) -> bool:
        return (self.stored.value or {}).get("announce") is not False


class Pointer(NamedTuple):
    order: int
    ids: list[str]
    """Several if AInbox 0.2 created them within one second."""

    def merged(self, other: Pointer) -> Pointer:
        if self.order != other.order:
            return max(self, other)
        return Pointer(self.order, sorted({*self.ids, *other.ids}))


_NOWHERE = Pointer(0, [])


def marker(exchange: Exchange, kind: Kind, ballot_id: str) -> Marker | None:
    stored = exchange.get(MARKERS, address_of(kind, ballot_id))
    return stored and Marker(kind, ballot_id, stored)


def markers(exchange: Exchange) -> list[Marker]:
    found = ((stored, *stored.key.partition(":")) for stored in exchange.records(MARKERS))
    return [
        Marker(KINDS[kind], key, stored) for stored, kind, _, key in found if kind in KINDS and ids.is_id(key)
    ]


def mark(exchange: Exchange, ballot: Ballot, *, invite: bool = False, announce: bool = True) -> bool:
    """False if the ballot has a marker already."""
    value = {"definition": ballot.definition, "invite": invite, "announce": announce}
    return not exchange.get(MARKERS, ballot.address) and exchange.put(
        MARKERS, ballot.address, value, replacing=None
    )


def mark_damaged(exchange: Exchange, kind: Kind, ballot_id: str) -> None:
    exchange.put(MARKERS, address_of(kind, ballot_id), {}, replacing=None)


def renew(exchange: Exchange, old: Marker, ballot: Ballot) -> None:
    """For a marker that was damaged, or whose invitations have gone out."""
    value = {**(old.stored.value or {}), "definition": ballot.definition, "invite": False}
    exchange.put(MARKERS, ballot.address, value, replacing=old.stored, durable=False)


def note_announced(exchange: Exchange, old: Marker) -> None:
    exchange.put(
        MARKERS, old.stored.key, {**(old.stored.value or {}), "announce": False}, replacing=old.stored
    )


def unmark(exchange: Exchange, old: Marker) -> None:
    exchange.delete(MARKERS, old.stored)


def latest(exchange: Exchange, scope: str, ref: str | None = None) -> Pointer | None:
    """None if the pointer is damaged."""
    return _pointer_in(exchange.get(_POINTERS, _pointer_key(scope, ref)))


def update_pointers(exchange: Exchange, ballots: Iterable[Ballot], *, is_every_ballot: bool = False) -> bool:
    """False if a pointer is damaged. Only a call with `is_every_ballot` can replace such a pointer."""
    wanted: dict[str, Pointer] = {}
    for ballot in ballots:
        if scope := ballot.blocked_scope:
            for key in {_pointer_key(scope, None), _pointer_key(scope, ballot.ref)}:
                wanted[key] = wanted.get(key, _NOWHERE).merged(Pointer(ballot.order, [ballot.id]))
    moved = [_move(exchange, key, pointer, is_every_ballot) for key, pointer in wanted.items()]
    return all(moved)


def is_complete(exchange: Exchange) -> bool:
    return all(exchange.get(collection, COMPLETE) for collection in COLLECTIONS)


def mark_complete(exchange: Exchange) -> None:
    for collection in COLLECTIONS:
        exchange.put(collection, COMPLETE, {}, replacing=None)


def mark_incomplete(exchange: Exchange) -> None:
    for collection in COLLECTIONS:
        if stored := exchange.get(collection, COMPLETE):
            exchange.delete(collection, stored)


def merge_pointers(source: Exchange, target: Exchange) -> None:
    for stored in source.records(_POINTERS):
        if pointer := _pointer_in(stored):
            _move(target, stored.key, pointer, may_replace_damage=True)


def _move(exchange: Exchange, key: str, pointer: Pointer, may_replace_damage: bool) -> bool:
    def moved(stored: Record | None) -> Value:
        current = _pointer_in(stored)
        if current is None and not may_replace_damage:
            raise Malformed("the pointer is damaged")
        return {**value_of(stored), **(current or _NOWHERE).merged(pointer)._asdict()}

    with suppress(Malformed):
        update(exchange, _POINTERS, key, moved)
        return True
    return False


def _pointer_key(scope: str, ref: str | None) -> str:
    return json.dumps([scope, ref])


def _pointer_in(stored: Record | None) -> Pointer | None:
    if stored is None:
        return _NOWHERE
    order, named = (stored.value or {}).get("order"), (stored.value or {}).get("ids")
    if type(order) is not int or not named or not isinstance(named, list):
        return None
    return Pointer(order, named) if all(isinstance(key, str) and ids.is_id(key) for key in named) else None
