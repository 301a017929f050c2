"""Content that is too large for one NATS message: it goes into the bucket in parts, and a header names it.

Each upload has a name of its own, so removing one never harms another of the same content.
"""

from __future__ import annotations

import hashlib
import os
import random
import re
from collections.abc import Mapping
from contextlib import suppress

from ainbox._core.errors import Malformed, UnreachableError
from ainbox._core.system import clock

from .packets import Request
from .stream import Stream

HEADER = "Ainbox-Parts"
_OWNER = "Ainbox-Owner"
_REFERENCE = re.compile(r"([0-9a-f]{24}) ([0-9]{1,5}) ([0-9a-f]{64})")
_PART_BYTES = 256 * 1024
_ROOM_FOR_HEADERS = 2048
_ALWAYS_FITS = 2048
_ABANDONED_SECONDS = 24 * 3600
_CHECKED_AT_ONCE = 2


class Parts:
    def __init__(self, bucket: Stream, prefix: str, owners: Mapping[str, Stream]) -> None:
        self._bucket = bucket
        self._prefix = prefix
        self._owners = owners
        """The stream for each start of a subject."""

    def pack(self, subject: str, data: bytes, headers: Mapping[str, str]) -> Request:
        """The request that stores `data`, whose parts, if it needs any, are stored already."""
        size = _ALWAYS_FITS if len(data) <= _ALWAYS_FITS else self._part_size()
        if len(data) <= size:
            return Request(subject, data, headers)
        name, starts = os.urandom(12).hex(), range(0, len(data), size)
        self._bucket.store(
            [
                Request(f"{self._prefix}.{name}.{number}", data[start : start + size], {_OWNER: subject})
                for number, start in enumerate(starts)
            ]
        )
        return Request(subject, b"", {**headers, HEADER: f"{name} {len(starts)} {_checksum(data)}"})

    def unpack(self, data: bytes, headers: Mapping[str, str]) -> bytes:
        if HEADER not in headers:
            return data
        if match := _REFERENCE.fullmatch(headers[HEADER]):
            entries = self._bucket.last([f"{self._prefix}.{match[1]}.{n}" for n in range(int(match[2]))])
            data = b"".join(entry.data for entry in entries if entry)
            if _checksum(data) == match[3]:
                return data
        raise Malformed("some of its parts are missing")

    def discard(self, headers: Mapping[str, str] | None) -> None:
        """Parts that cannot be removed now are cleared later, as abandoned."""
        if match := _REFERENCE.fullmatch((headers or {}).get(HEADER, "")):
            with suppress(UnreachableError):
                self._remove(match[1])
                self._clear_abandoned()

    def _part_size(self) -> int:
        return max(_ALWAYS_FITS, min(_PART_BYTES, self._bucket.client.server()[1] - _ROOM_FOR_HEADERS))

    def _remove(self, name: str) -> None:
        self._bucket.purge(f"{self._prefix}.{name}.*")

    def _clear_abandoned(self) -> None:
        """Remove parts that no message refers to. Only after a day, since a live upload looks the same."""
        subjects = self._bucket.subjects(f"{self._prefix}.*.0")
        for subject in random.sample(subjects, min(len(subjects), _CHECKED_AT_ONCE)):
            (first,) = self._bucket.last([subject])
            if not first or (clock.now() - clock.parse_time(first.time)).total_seconds() < _ABANDONED_SECONDS:
                continue
            name, owner = subject.split(".")[-2], first.headers.get(_OWNER, "")
            for start, stream in self._owners.items():
                if owner.startswith(start):
                    (entry,) = stream.last([owner])
                    if not entry or not entry.headers.get(HEADER, "").startswith(name):
                        self._remove(name)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
