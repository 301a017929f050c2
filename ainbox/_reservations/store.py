"""A repository's reservations are one record, so that a race for overlapping patterns has one winner."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from ainbox._core.context import Context
from ainbox._core.errors import StorageError
from ainbox._core.exchange.interface import Record
from ainbox._core.exchange.records import Value, entries, update, value_of
from ainbox._core.message import names
from ainbox._core.system import clock

from . import patterns, repositories
from .repositories import Spellings

COLLECTION = "reservations"
DAMAGE_REMEDY = "Mend it, or start anew with `mailbox release --force .` at the top of its repository."
# What has lapsed stays in the record this long, so that a clock that is ahead does not wipe it out.
_KEPT_SECONDS = 86400
_SKEW_SECONDS = 5
_PLAIN_FIELDS = {"project": str, "pattern": str, "holder": str, "shared": bool, "reason": str}


@dataclass(frozen=True, kw_only=True)
class Reservation:
    repository: str
    """The key of its record."""
    project: str
    """The repository's main checkout, on the holder's machine."""
    pattern: str
    holder: str
    shared: bool
    reason: str
    since: datetime
    expires_at: datetime
    ttl: int
    host_session: str | None = None
    """The checksum of the host session whose shell made it."""
    spellings: Spellings = field(default_factory=dict, compare=False, repr=False)
    stored: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def json(self) -> dict[str, Any]:
        return {
            "pattern": self.pattern,
            "holder": self.holder,
            "shared": self.shared,
            "reason": self.reason,
            "since": clock.format_time(self.since),
            "expires_at": clock.format_time(self.expires_at),
            "repository": self.project,
        }


class DamagedError(StorageError):
    def __init__(self, record: Record) -> None:
        super().__init__(f"The record {record.place} is damaged or unreadable", DAMAGE_REMEDY)


def expiry_after(ttl: int) -> datetime:
    return clock.from_epoch(math.ceil(time.time() + ttl))


def held_around(
    context: Context, keys: Iterable[str], on_damage: Callable[[StorageError], None] | None = None
) -> list[Reservation]:
    """All in these repositories, wherever they were made. With `on_damage`, all that can still be read."""
    keys, found = list(dict.fromkeys(keys)), []
    own = [record for key in keys if (record := context.exchange.get(COLLECTION, key))]
    for record in filter(is_damaged, own):
        if on_damage is None:
            raise DamagedError(record)
        on_damage(DamagedError(record))
    places = {record.place for record in own}
    others = [record for record in context.exchange.records(COLLECTION) if record.place not in places]
    for record in (*own, *others):
        found += [one for one in _read(context, record) if not one.spellings.keys().isdisjoint(keys)]
    _warn_of_damage(context, others)
    return found


def held_in(context: Context, repository: str) -> list[Reservation]:
    """In a submodule, also those that reach into it from the project around it."""
    tree, whole = repositories.tree_of(context.workspace.path), {repository: patterns.EVERYTHING}
    if tree.key == repository:
        whole = repositories.spellings_in(tree, patterns.EVERYTHING)
    held = held_around(context, whole)
    return [one for one in held if repositories.in_any(patterns.overlap, one.spellings, whole)]


def held_anywhere(context: Context) -> list[Reservation]:
    records = context.exchange.records(COLLECTION)
    _warn_of_damage(context, records)
    return [one for record in records for one in _read(context, record)]


def may_be_any(context: Context) -> bool:
    return any(is_damaged(record) or _live(record) for record in context.exchange.records(COLLECTION))


def change(
    context: Context, repository: str, decide: Callable[[list[Reservation]], list[Reservation]]
) -> None:
    """`decide` gets those that have not lapsed, and again if another process was quicker."""

    def changed(record: Record | None) -> Value | None:
        if record and is_damaged(record):
            raise DamagedError(record)
        before = _live(record) if record else []
        after = decide(before)
        if after == before and [one.stored for one in after] == [one.stored for one in before]:
            return record.value if record else None
        new = [one.pattern for one in after if one not in before]
        lapsed = [
            entry
            for entry in (_entries(record) if record else ())
            if _has_just_lapsed(entry) and not any(patterns.overlap(entry["pattern"], one) for one in new)
        ]
        held = [*map(_stored, after), *lapsed]
        return {"schema": 1, **value_of(record), "held": held} if held else None

    update(context.exchange, COLLECTION, repository, changed)


def discard_if_damaged(context: Context, repository: str) -> bool:
    record = context.exchange.get(COLLECTION, repository)
    return bool(record and is_damaged(record) and context.exchange.delete(COLLECTION, record))


def clear_lapsed(context: Context) -> None:
    """Those of repositories where nobody reserves any more."""
    for record in context.exchange.records(COLLECTION):
        if not (is_damaged(record) or _live(record) or any(map(_has_just_lapsed, _entries(record)))):
            context.exchange.delete(COLLECTION, record)


def is_damaged(record: Record) -> bool:
    """One entry that cannot be read is enough, since it may be anyone's hold on any file."""
    held = (record.value or {}).get("held")
    return not isinstance(held, list) or len(_entries(record)) < len(held)


def _warn_of_damage(context: Context, records: list[Record]) -> None:
    for record in filter(is_damaged, records):
        context.warn_once(
            f"Reservations of {record.key.partition(' ')[2]} may be missing: {DamagedError(record)}"
        )


def _entries(record: Record) -> list[dict[str, Any]]:
    found = entries((record.value or {}).get("held"), **_PLAIN_FIELDS, since=int, expires=int, ttl=int)
    return [entry for entry in found if names.is_name(entry["holder"]) and entry["pattern"]]


def _has_just_lapsed(entry: dict[str, Any]) -> bool:
    return bool(0 <= time.time() - entry["expires"] < _KEPT_SECONDS)


def _is_from_the_future(entry: dict[str, Any]) -> bool:
    return bool(entry["expires"] - entry["ttl"] > time.time() + _SKEW_SECONDS)


def _first_seen(entry: dict[str, Any]) -> int | None:
    """When an agent first found this expiry too far ahead. Only those who also find it so go by that."""
    noted = entries([entry.get("ahead")], expires=int, seen=int)
    return next((one["seen"] for one in noted if one["expires"] == entry["expires"]), None)


def _expiry(entry: dict[str, Any]) -> int:
    if not _is_from_the_future(entry):
        return int(entry["expires"])
    return int((_first_seen(entry) or math.ceil(time.time())) + entry["ttl"])


def _read(context: Context, record: Record) -> list[Reservation]:
    """Starts the time of each that was made with the clock ahead, which else would outlast its `ttl`."""
    unseen = [entry for entry in _entries(record) if _is_from_the_future(entry) and not _first_seen(entry)]
    if unseen and record.value and not is_damaged(record):
        now = math.ceil(time.time())
        held = [
            {**entry, "ahead": {"expires": entry["expires"], "seen": now}} if entry in unseen else entry
            for entry in record.value["held"]
        ]
        with context.ignoring_errors():
            context.exchange.put(COLLECTION, record.key, {**record.value, "held": held}, replacing=record)
    return _live(record)


def _live(record: Record) -> list[Reservation]:
    return [
        Reservation(
            repository=record.key,
            **{key: entry[key] for key in (*_PLAIN_FIELDS, "ttl")},
            since=clock.from_epoch(entry["since"]),
            expires_at=clock.from_epoch(_expiry(entry)),
            host_session=entry.get("session"),
            spellings={**_other_spellings(record.key, entry), record.key: entry["pattern"]},
            stored=entry,
        )
        for entry in _entries(record)
        if _expiry(entry) > time.time()
    ]


def _other_spellings(repository: str, entry: dict[str, Any]) -> Spellings:
    """AInbox 0.3 stores none, so its holder's checkout is asked, if that is on this machine."""
    also = entry.get("also")
    if isinstance(also, dict) and all(isinstance(pattern, str) for pattern in also.values()):
        return also
    tree = repositories.Tree(entry["project"], entry["project"])
    with suppress(OSError, ValueError):
        if os.path.isabs(tree.top) and tree.key == repository:
            return repositories.spellings_in(tree, entry["pattern"])
    return {}


def _stored(reservation: Reservation) -> dict[str, Any]:
    stored, expires = reservation.stored, int(reservation.expires_at.timestamp())
    also = {key: pattern for key, pattern in reservation.spellings.items() if key != reservation.repository}
    return {
        **stored,
        **{key: getattr(reservation, key) for key in (*_PLAIN_FIELDS, "ttl")},
        "since": int(reservation.since.timestamp()),
        # Our own clock may be the wrong one, so what has not been renewed keeps its expiry.
        "expires": stored.get("expires", expires),
        "session": reservation.host_session,
        **({"also": also} if also or not stored else {}),
    }


def renewed(reservation: Reservation) -> Reservation:
    expiry = expiry_after(reservation.ttl)
    stored = {**reservation.stored, "expires": int(expiry.timestamp())}
    return replace(reservation, expires_at=expiry, stored=stored)
