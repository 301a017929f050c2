"""Changing a record that a command can do without, such as a receipt."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .interface import Exchange

Value = dict[str, Any]
# Every swap that is lost is another process's gain, so this is also how many may race.
_TRIES = 50


def amend(exchange: Exchange, collection: str, key: str, change: Callable[[Value], Value]) -> None:
    """`change` gets an empty value for a record that is missing or damaged, and returns one to delete it."""
    for _ in range(_TRIES):
        record = exchange.get(collection, key)
        before = (record and record.value) or {}
        after = change(before)
        if after == before:
            return
        if after and exchange.put(collection, key, after, replacing=record, durable=False):
            return
        if not after and record and exchange.delete(collection, record):
            return


def entries(stored: object, **types: type) -> list[Value]:
    """The items of a stored list that have keys of these types. An `int` must be usable as a time."""
    return [
        entry
        for entry in (stored if isinstance(stored, list) else [])
        if isinstance(entry, dict) and all(_is_a(entry.get(key), kind) for key, kind in types.items())
    ]


def _is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not (isinstance(value, int) and not 0 <= value < 2**35)
