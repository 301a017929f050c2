"""The places of forgotten agents for whom mail still waits, so that no newcomer gets that mail."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from . import liveness
from .interface import Exchange, Record
from .liveness import Place, Presence
from .records import Value, entries, update, value_of

_COLLECTION, _KEY = "forgotten", "names"


def keep_name(exchange: Exchange, name: str, places: Sequence[Place]) -> None:
    new = {"name": name, **liveness.to_value(Presence(tuple(places)))}
    _change(exchange, lambda kept: [*(one for one in kept if one["name"] != name), new])


def free_names(exchange: Exchange, *, unless: Container[str]) -> None:
    _change(exchange, lambda kept: [one for one in kept if one["name"] in unless])


def recall(exchange: Exchange, name: str, record: Record | None) -> Presence:
    """What the name's `record` says. Without one, the places that the name had when it was forgotten."""
    if record:
        return liveness.parse(value_of(record))
    kept = (one for one in _kept(exchange.get(_COLLECTION, _KEY)) if one["name"] == name)
    return Presence(liveness.parse(next(kept, {})).places)


def _kept(record: Record | None) -> list[Value]:
    return entries(value_of(record).get("kept"), name=str)


def _change(exchange: Exchange, change: Callable[[list[Value]], list[Value]]) -> None:
    def changed(record: Record | None) -> Value | None:
        kept = change(_kept(record))
        return {"schema": 1, "kept": kept} if kept else None

    update(exchange, _COLLECTION, _KEY, changed)
