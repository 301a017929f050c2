"""Changing the records that agents share, and reading what is in them."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from typing import Any

from ainbox._core.errors import BusyError
from ainbox._core.system import caches, locks

from .interface import Exchange, Record

Value = dict[str, Any]
Change = Callable[[Record | None], Value | None]
# A try fails only when another process succeeds, so this many processes can race without a loss.
_TRIES = 50


def update(exchange: Exchange, collection: str, key: str, change: Change, *, durable: bool = True) -> Value:
    """Store what `change` makes of the record, and call it again if another process was quicker.

    None deletes the record, unless it is damaged. Returns the new value, which is empty if there is none.
    A change that need not be `durable` is given up after many tries.
    """
    with ExitStack() as turn:
        for losses in count() if durable else range(_TRIES):
            if durable and losses == 1:
                _queue_up(turn, caches.short_name(f"{exchange.location} {collection} {key}"))
            record = exchange.get(collection, key)
            value = change(record)
            if value == (record and record.value):
                break
            if value is not None and exchange.put(collection, key, value, replacing=record, durable=durable):
                break
            if value is None and record and exchange.delete(collection, record):
                break
    return value or {}


def _queue_up(turn: ExitStack, name: str) -> None:
    """Losers on one machine take turns, or a slow change could lose for ever. Safety is the swap's."""
    with suppress(BusyError, OSError):
        turn.enter_context(locks.locked(os.path.join(caches.user_cache_folder(), "turns", f"{name}.lock")))


def amend(exchange: Exchange, collection: str, key: str, change: Callable[[Value], Value]) -> None:
    """`update` for a record that a command can do without, such as a receipt. Empty stands for none."""
    update(exchange, collection, key, lambda record: change(value_of(record)) or None, durable=False)


def remove(exchange: Exchange, collection: str, key: str) -> None:
    """Whatever the record holds, even if it is damaged."""
    while (record := exchange.get(collection, key)) and not exchange.delete(collection, record):
        pass


def value_of(record: Record | None) -> Value:
    """Empty for a record that is missing or damaged."""
    return (record and record.value) or {}


def entries(stored: object, **types: type) -> list[Value]:
    """The items of a stored list that have keys of these types. An `int` must be usable as a time."""
    return [
        entry
        for entry in (stored if isinstance(stored, list) else [])
        if isinstance(entry, dict) and all(_is_a(entry.get(key), kind) for key, kind in types.items())
    ]


def _is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not (isinstance(value, int) and not 0 <= value < 2**35)
