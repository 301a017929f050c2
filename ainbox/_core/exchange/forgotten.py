"""The names of forgotten agents for whom mail still waits, so that no newcomer gets that mail by default."""

from __future__ import annotations

from collections.abc import Container, Sequence

from ainbox._core.config.identity import Identity

from .interface import Exchange
from .liveness import Place
from .records import Value, entries, update, value_of

_COLLECTION, _KEY = "forgotten", "names"


def keep_name(exchange: Exchange, name: str, places: Sequence[Place]) -> None:
    new = [{"name": name, "project_id": one.project_id, "workspace_id": one.workspace_id} for one in places]
    update(exchange, _COLLECTION, _KEY, lambda record: _stored([*_kept(value_of(record)), *new]))


def free_names(exchange: Exchange, *, unless: Container[str]) -> None:
    def still_kept(value: Value) -> list[Value]:
        return [one for one in _kept(value) if one["name"] in unless]

    update(exchange, _COLLECTION, _KEY, lambda record: _stored(still_kept(value_of(record))))


def keeps_name_from(exchange: Exchange, identity: Identity, name: str) -> bool:
    return any(
        (one["name"], one["project_id"]) == (name, identity.project_id)
        and one["workspace_id"] != identity.workspace_id
        for one in _kept(value_of(exchange.get(_COLLECTION, _KEY)))
    )


def _kept(value: Value) -> list[Value]:
    return entries(value.get("kept"), name=str, project_id=str, workspace_id=str)


def _stored(kept: list[Value]) -> Value | None:
    return {"schema": 1, "kept": kept} if kept else None
