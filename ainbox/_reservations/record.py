"""A repository's reservations are one record, so that a race for overlapping patterns has one winner."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from .._core import clock, names
from .._core.errors import StorageError
from .._core.exchange import Record
from .._core.record_updates import entries
from .._core.session import Session

COLLECTION = "reservations"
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


def expiry_after(ttl: int) -> datetime:
    return clock.from_epoch(math.ceil(time.time() + ttl))


def held_in(session: Session, repository: str) -> list[Reservation]:
    record = session.exchange.get(COLLECTION, repository)
    return _live(record) if record else []


def held_anywhere(session: Session) -> list[Reservation]:
    found = []
    for record in session.exchange.records(COLLECTION):
        with session.carrying_on(f"Left out the reservations of {record.key.partition(' ')[2]}"):
            found += _live(record)
    return found


def change(
    session: Session, repository: str, decide: Callable[[list[Reservation]], list[Reservation]]
) -> None:
    """`decide` gets those that have not lapsed, and again if another process was quicker."""
    exchange = session.exchange
    while True:
        record = exchange.get(COLLECTION, repository)
        before = _live(record) if record else []
        after = decide(before)
        if after:
            value = {"schema": 1, **((record and record.value) or {}), "held": list(map(_stored, after))}
            if after == before or exchange.put(COLLECTION, repository, value, replacing=record):
                return
        elif not record or exchange.delete(COLLECTION, record):
            return


def discard_if_damaged(session: Session, repository: str) -> bool:
    record = session.exchange.get(COLLECTION, repository)
    return bool(record and _is_damaged(record) and session.exchange.delete(COLLECTION, record))


def clear_lapsed(session: Session) -> None:
    """Those of repositories where nobody reserves any more."""
    for record in session.exchange.records(COLLECTION):
        if not _is_damaged(record) and not _live(record):
            session.exchange.delete(COLLECTION, record)


def _is_damaged(record: Record) -> bool:
    return not isinstance((record.value or {}).get("held"), list)


def _live(record: Record) -> list[Reservation]:
    if record.value is None or _is_damaged(record):
        raise StorageError(
            f"The record {record.place} is damaged", "`mailbox release --force .` at its top starts anew."
        )
    return [
        Reservation(
            repository=record.key,
            **{key: entry[key] for key in (*_PLAIN_FIELDS, "ttl")},
            since=clock.from_epoch(entry["since"]),
            expires_at=clock.from_epoch(entry["expires"]),
            host_session=entry.get("session"),
            stored=entry,
        )
        for entry in entries(record.value["held"], **_PLAIN_FIELDS, since=int, expires=int, ttl=int)
        if entry["expires"] > time.time() and names.is_name(entry["holder"])
    ]


def _stored(reservation: Reservation) -> dict[str, Any]:
    return {
        **reservation.stored,
        **{key: getattr(reservation, key) for key in (*_PLAIN_FIELDS, "ttl")},
        "since": int(reservation.since.timestamp()),
        "expires": int(reservation.expires_at.timestamp()),
        "session": reservation.host_session,
    }
