"""Moving waiting mail, and copying records, from one exchange to another.

Records are copied, so that an agent that still uses the old exchange goes on working. Both exchanges note
what they last agreed on. A repeat can then tell a change in the source, which it copies, from one in the
target, which it keeps.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.exchange import sweeps
from ainbox._core.exchange.interface import Claim, Exchange, Record
from ainbox._core.exchange.records import value_of
from ainbox._core.message import ids
from ainbox._core.message.storage import ID_TAKEN
from ainbox._plugins.hookspecs import Derived

_AGREED = "moves"


@dataclass
class Tally:
    carried: int = 0
    kept: list[tuple[str, str]] = field(default_factory=list)
    """The collection and key of each record that differs, and that the target has changed too."""


def check_distinct(source: Exchange, target: Exchange) -> None:
    """Mail moved onto itself would be removed. One exchange has many names, so a probe record decides."""
    probe = f"probe {os.urandom(8).hex()}"
    target.put(_AGREED, probe, {}, replacing=None)
    try:
        is_same = source.get(_AGREED, probe) is not None
    finally:
        if written := target.get(_AGREED, probe):
            target.delete(_AGREED, written)
    if is_same:
        raise InvalidValueError(
            f"{target.location} is the exchange that the mail is in", "Name the former one with --from."
        )


def copy_records(source: Context, target: Context, derived: Sequence[Derived]) -> Tally:
    """What is derived from other records is built again, since neither side's version fits both."""
    tally = Tally()
    not_copied = {
        _AGREED,
        sweeps.COLLECTION,
        *(collection for each in derived for collection in each.collections),
    }
    with ExitStack() as stack:
        for each in derived:
            stack.enter_context(each.rebuilding(source, target))
        for collection in sorted(
            {*source.exchange.collections(), *target.exchange.collections()} - not_copied
        ):
            _copy_collection(source, target.exchange, collection, tally)
    return tally


def _copy_collection(source: Context, target: Exchange, collection: str, tally: Tally) -> None:
    ours = {record.key: record for record in source.exchange.records(collection)}
    theirs = {record.key: record for record in target.records(collection)}
    agreed = _agreed(target, source.exchange, collection)
    for key in sorted({*ours, *agreed}):
        record, other = ours.get(key), theirs.get(key)
        if record and record.value is None:
            source.report_damage(record.place, "it is not a record")
            continue
        digest = _digest(record)
        if digest == agreed.get(key):
            continue
        if digest != _digest(other):
            if _digest(other) != agreed.get(key) or not _replace(target, collection, other, record):
                tally.kept.append((collection, key))
                continue
            tally.carried += 1
        if digest:
            agreed[key] = digest
        else:
            del agreed[key]
    _note_agreed(target, source.exchange, collection, agreed)
    _note_agreed(source.exchange, target, collection, agreed)


def _digest(record: Record | None) -> str | None:
    return record and ids.digest(json.dumps(record.value, sort_keys=True))[:16]


def _replace(target: Exchange, collection: str, old: Record | None, new: Record | None) -> bool:
    if new and new.value is not None:
        return target.put(collection, new.key, new.value, replacing=old)
    return old is None or target.delete(collection, old)


def _agreed(here: Exchange, peer: Exchange, collection: str) -> dict[str, str]:
    return _digests_in(here.get(_AGREED, f"{collection} {peer.location}"))


def _digests_in(note: Record | None) -> dict[str, str]:
    states = value_of(note).get("states")
    return dict(states) if isinstance(states, dict) else {}


def _note_agreed(here: Exchange, peer: Exchange, collection: str, agreed: dict[str, str]) -> None:
    key = f"{collection} {peer.location}"
    note = here.get(_AGREED, key)
    if _digests_in(note) != agreed:
        here.put(_AGREED, key, {**value_of(note), "states": agreed}, replacing=note)


def move_mail(source: Context, target: Exchange) -> int:
    """A message leaves one exchange only once the other has stored it."""
    moved = 0
    for claiming in _all_claims(source.exchange):
        with claiming as claim:
            refused = target.adopt([parcel.message for parcel in claim.parcels])
            for parcel in claim.parcels:
                if parcel.message in refused:
                    source.report_damage(parcel.place, ID_TAKEN)
                else:
                    claim.acknowledge(parcel)
                    moved += 1
        source.progress("Moving", moved, None)
    return moved


def _all_claims(exchange: Exchange) -> Iterator[AbstractContextManager[Claim]]:
    """Expired mail comes last, to include what expires meanwhile. The target sends the expiry notices."""
    for recipient in exchange.recipients():
        yield from exchange.claims(recipient)
    yield from exchange.expired_claims()
