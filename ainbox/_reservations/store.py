"""A repository's reservations are one record, so that a race for overlapping patterns has one winner."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any

from ainbox import Mailbox, MailboxError, StorageError
from ainbox.plugin import Hold, Record, Records, format_time, holds, is_name, warn

from . import patterns, repositories
from .repositories import Spellings

COLLECTION = "reservations"
DAMAGE_REMEDY = "Mend it, or start anew with `mailbox release --force .` at the top of its repository."
# What has lapsed stays in the record this long, so that a clock that is ahead does not wipe it out.
_KEPT_SECONDS = 86400
_SKEW_SECONDS = 5
_HOLD_SECONDS = 1800
_LATEST_TIME = 2**35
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
    """The token of the host session that made it."""
    hold: Hold | None = None
    """Set if a task holds the files. Such a one is in no record of ours, and lasts as long as its task."""
    spellings: Spellings = field(default_factory=dict, compare=False, repr=False)
    stored: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def json(self) -> dict[str, Any]:
        return {
            "pattern": self.pattern,
            "holder": self.holder,
            "shared": self.shared,
            "reason": self.reason,
            "since": format_time(self.since),
            "expires_at": format_time(self.expires_at),
            "repository": self.project,
            **({"task": self.hold.task} if self.hold else {}),
        }


class DamagedError(StorageError):
    def __init__(self, record: Record) -> None:
        super().__init__(f"The record {record.place} is damaged or unreadable", DAMAGE_REMEDY)


def records(mailbox: Mailbox) -> Records:
    return Records(mailbox, COLLECTION)


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)


def expiry_after(ttl: int) -> datetime:
    return _time(math.ceil(time.time() + ttl))


def held_around(
    mailbox: Mailbox, keys: Iterable[str], on_damage: Callable[[StorageError], None] | None = None
) -> list[Reservation]:
    """The reservations that reach into these repositories. Without `on_damage`, damage is an error."""
    keys, found = list(dict.fromkeys(keys)), []
    own = [record for key in keys if (record := records(mailbox).get(key))]
    for record in filter(is_damaged, own):
        if on_damage is None:
            raise DamagedError(record)
        on_damage(DamagedError(record))
    places = {record.place for record in own}
    others = [record for record in records(mailbox).all() if record.place not in places]
    for record in (*own, *others):
        found += [one for one in _read(mailbox, record) if not one.spellings.keys().isdisjoint(keys)]
    _warn_of_damage(mailbox, others)
    return found + [one for one in held_by_tasks(mailbox) if not one.spellings.keys().isdisjoint(keys)]


def held_by_tasks(mailbox: Mailbox) -> list[Reservation]:
    try:
        found = holds(mailbox)
    except StorageError as error:
        warn(mailbox, f"The files of tasks may be missing: {error}")
        return []
    if not found:
        return []
    tree = repositories.tree_of(mailbox.workspace)
    return [
        Reservation(
            repository=tree.key,
            project=tree.project,
            pattern=hold.pattern,
            holder=hold.holder,
            shared=False,
            reason=f"task {hold.task}",
            since=hold.since,
            expires_at=expiry_after(_HOLD_SECONDS),
            ttl=_HOLD_SECONDS,
            hold=hold,
            spellings=repositories.spellings_in(tree, hold.pattern),
        )
        for hold in found
    ]


def held_here(mailbox: Mailbox) -> list[Reservation]:
    """In the workspace's repository. In a submodule, also those that reach into it from the project."""
    whole = repositories.spellings_in(repositories.tree_of(mailbox.workspace), patterns.EVERYTHING)
    held = held_around(mailbox, whole)
    return [one for one in held if repositories.in_any(patterns.overlap, one.spellings, whole)]


def held_anywhere(mailbox: Mailbox) -> list[Reservation]:
    found = records(mailbox).all()
    _warn_of_damage(mailbox, found)
    return [one for record in found for one in _read(mailbox, record)] + held_by_tasks(mailbox)


def may_be_any(mailbox: Mailbox) -> bool:
    """False only if every record can be read, and nobody holds anything."""
    stored = records(mailbox).all()
    return any(is_damaged(record) or _live(record) for record in stored) or bool(held_by_tasks(mailbox))


def change(
    mailbox: Mailbox, repository: str, decide: Callable[[list[Reservation]], list[Reservation]]
) -> None:
    """`decide` gets the live reservations and returns the new list. It is called again after a lost race."""

    def changed(record: Record | None) -> dict[str, Any] | None:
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
        return {"schema": 1, **((record and record.value) or {}), "held": held} if held else None

    records(mailbox).update(repository, changed)


def discard_if_damaged(mailbox: Mailbox, repository: str) -> bool:
    record = records(mailbox).get(repository)
    return bool(record and is_damaged(record) and records(mailbox).delete(record))


def clear_lapsed(mailbox: Mailbox) -> None:
    """Delete the records of repositories where nobody reserves any more."""
    for record in records(mailbox).all():
        if not (is_damaged(record) or _live(record) or any(map(_has_just_lapsed, _entries(record)))):
            records(mailbox).delete(record)


def is_damaged(record: Record) -> bool:
    """One unreadable entry damages the whole record, since it could reserve any file."""
    held = (record.value or {}).get("held")
    return not isinstance(held, list) or len(_entries(record)) < len(held)


def _warn_of_damage(mailbox: Mailbox, found: list[Record]) -> None:
    for record in filter(is_damaged, found):
        warn(
            mailbox, f"Reservations of {record.key.partition(' ')[2]} may be missing: {DamagedError(record)}"
        )


def _entries(record: Record) -> list[dict[str, Any]]:
    held = (record.value or {}).get("held")
    return [
        entry
        for entry in (held if isinstance(held, list) else ())
        if _has_times(entry, "since", "expires", "ttl")
        and all(isinstance(entry.get(key), kind) for key, kind in _PLAIN_FIELDS.items())
        and is_name(entry["holder"])
        and entry["pattern"]
    ]


def _has_times(entry: object, *keys: str) -> bool:
    return isinstance(entry, dict) and all(
        isinstance(entry.get(key), int) and 0 <= entry[key] < _LATEST_TIME for key in keys
    )


def _has_just_lapsed(entry: dict[str, Any]) -> bool:
    return bool(0 <= time.time() - entry["expires"] < _KEPT_SECONDS)


def _is_from_the_future(entry: dict[str, Any]) -> bool:
    return bool(entry["expires"] - entry["ttl"] > time.time() + _SKEW_SECONDS)


def _first_seen(entry: dict[str, Any]) -> int | None:
    """When an agent first noticed that this expiry is too far ahead of its own clock."""
    note = entry.get("ahead", {})
    is_current = _has_times(note, "expires", "seen") and note["expires"] == entry["expires"]
    return note["seen"] if is_current else None


def _expiry(entry: dict[str, Any]) -> int:
    if not _is_from_the_future(entry):
        return int(entry["expires"])
    return int((_first_seen(entry) or math.ceil(time.time())) + entry["ttl"])


def _read(mailbox: Mailbox, record: Record) -> list[Reservation]:
    """One that was made with the clock ahead would outlast its `ttl`, so its time starts when first seen."""

    def is_unseen(entry: dict[str, Any]) -> bool:
        return _is_from_the_future(entry) and not _first_seen(entry)

    def noted(current: Record | None) -> dict[str, Any] | None:
        if current and not is_damaged(current):
            for entry in filter(is_unseen, _entries(current)):
                entry["ahead"] = {"expires": entry["expires"], "seen": math.ceil(time.time())}
        return current.value if current else None

    if any(map(is_unseen, _entries(record))):
        with suppress(MailboxError):
            records(mailbox).update(record.key, noted)
    return _live(record)


def _live(record: Record) -> list[Reservation]:
    return [
        Reservation(
            repository=record.key,
            **{key: entry[key] for key in (*_PLAIN_FIELDS, "ttl")},
            since=_time(entry["since"]),
            expires_at=_time(_expiry(entry)),
            host_session=entry.get("session"),
            spellings={**_other_spellings(record.key, entry), record.key: entry["pattern"]},
            stored=entry,
        )
        for entry in _entries(record)
        if _expiry(entry) > time.time()
    ]


def _other_spellings(repository: str, entry: dict[str, Any]) -> Spellings:
    """AInbox 0.3 stores none. They are then worked out from the holder's checkout, if it is here."""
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
