"""Records, as the keys of the team's bucket."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from ainbox._core.errors import Malformed, UnreachableError
from ainbox._core.exchange.interface import Exchange, Record, record_bytes

from .location import name_in, token
from .stream import Entry
from .team import Team
from .wire import Request

_OPERATION = "KV-Operation"
_WRITES = "Ainbox-Writes"
_WRITES_KEPT = 32


class NatsRecords(Exchange):
    team: Team

    def collections(self) -> list[str]:
        subjects = self.team.bucket.subjects(f"{self.team.key_prefix}.*.*")
        return sorted({name_in(subject.split(".")[-2]) for subject in subjects})

    def get(self, collection: str, key: str) -> Record | None:
        return self._record(self._entry(self._subject(collection, key)), key)

    def records(self, collection: str) -> list[Record]:
        bucket = self.team.bucket
        entries = bucket.last(bucket.subjects(f"{self.team.key_prefix}.{token(collection)}.*"))
        return [record for entry in entries if (record := self._record(entry))]

    def put(
        self,
        collection: str,
        key: str,
        value: dict[str, Any],
        *,
        replacing: Record | None,
        durable: bool = True,
    ) -> bool:
        return self._swap(self._subject(collection, key), replacing, record_bytes(key, value), {})

    def delete(self, collection: str, record: Record) -> bool:
        subject = self._subject(collection, record.key)
        if not self._swap(subject, record, b"", {_OPERATION: "DEL"}):
            return False
        with suppress(UnreachableError):  # A marker that stays costs each listing a little.
            if (marker := self._entry(subject)) and not _is_live(marker):
                self.team.bucket.remove([marker.sequence])
        return True

    def on_records(self, collection: str, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self.team.link.listening(f"{self.team.key_news}.{token(collection)}.*", lambda _: wake())

    def _subject(self, collection: str, key: str) -> str:
        return f"{self.team.key_prefix}.{token(collection)}.{token(key)}"

    def _entry(self, subject: str) -> Entry | None:
        return self.team.bucket.last([subject])[0]

    def _swap(self, subject: str, replacing: Record | None, data: bytes, headers: dict[str, str]) -> bool:
        old = replacing.version if replacing else self._entry(subject)
        assert old is None or isinstance(old, Entry)
        if not replacing and _is_live(old):
            return False
        expected, write = old.sequence if old else 0, os.urandom(6).hex()
        headers = {
            **headers,
            "Nats-Expected-Last-Subject-Sequence": str(expected),
            _WRITES: " ".join([write, *_writes(old)][:_WRITES_KEPT]),
        }
        if expected:
            # A cluster before 2.9.21 lets two swaps of one revision both pass, but not two of one id.
            headers["Nats-Msg-Id"] = f"{subject} {expected}"
        request = self.team.parts.packed(subject, data, headers)
        is_written = self._write(request, old, write)
        self.team.parts.discard((old and old.headers) if is_written else request.headers)
        return is_written

    def _write(self, request: Request, old: Entry | None, write: str) -> bool:
        """A request that was repeated can be refused because its first copy got through.

        So a record lists its latest writes, and a change is never made twice for a lost reply.
        """
        link = self.team.link
        lost_before = link.lost_replies
        for _ in link.attempts("a record neither changes nor can be changed"):
            (answer,) = self.team.bucket.store([request])
            if "error" not in answer and not answer.get("duplicate"):
                return True
            current = self._entry(request.subject)
            if (current and current.sequence) != (old and old.sequence):
                break
        writes = _writes(current)
        is_out_of_sight = len(writes) == _WRITES_KEPT and {write, *_writes(old)}.isdisjoint(writes)
        if is_out_of_sight and link.lost_replies != lost_before:
            raise link.unreachable(
                "a reply was lost, so the change may have been made", "Look, then try again."
            )
        return write in writes

    def _record(self, entry: Entry | None, key: str | None = None) -> Record | None:
        while entry and _is_live(entry):
            try:
                return self._parsed(entry, self.team.parts.unpacked(entry.data, entry.headers), key)
            except Malformed:  # Parts go when their record is replaced.
                before, entry = entry, self._entry(entry.subject)
                if entry and entry.sequence == before.sequence:
                    return self._parsed(entry, b"", key)
        return None

    def _parsed(self, entry: Entry, data: bytes, key: str | None) -> Record:
        name = entry.subject.removeprefix(f"{self.team.key_prefix}.")
        place, version = f"{self.team.link.place} (key {name})", entry._replace(data=b"")
        own_token = name.rpartition(".")[2]
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            stored = json.loads(data)
            if isinstance(stored["value"], dict) and token(stored["key"]) == own_token:
                return Record(stored["key"], stored["value"], place, version)
        return Record(name_in(own_token) if key is None else key, None, place, version)


def _is_live(entry: Entry | None) -> bool:
    return entry is not None and _OPERATION not in entry.headers


def _writes(entry: Entry | None) -> list[str]:
    return entry.headers.get(_WRITES, "").split() if entry else []
