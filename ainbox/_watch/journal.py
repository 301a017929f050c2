"""The events that have been reported already: a line `WORD VALUE` for each, in a file if one is given.

Processes that share the file read it only as they start, so each of them reports every new event.
"""

from __future__ import annotations

import hashlib
import os
from array import array
from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.notices import Announced, Notice
from ainbox._core.system import files

STEPS = ("sent", "received", "read")
"""In the order that one message takes them."""

_MOST_UNSAVED = 256


class Journal:
    def __init__(self, context: Context, path: str | None, since: int) -> None:
        self.since = since
        """When the journal began, in nanoseconds. What was sent or read before that is no event."""
        self._context = context
        self._path = path
        self._unsaved: list[bytes] = []
        self._announced = Announced()
        # Sorted hashes take 8 bytes a message. A set of file names would take about 150.
        self._steps = array("Q", sorted(self._load()))

    def has_step(self, step: str, name: str) -> bool:
        wanted = _hash(_line(step, name))
        index = bisect_left(self._steps, wanted)
        return index < len(self._steps) and self._steps[index] == wanted

    def add_step(self, step: str, name: str) -> None:
        if not self.has_step(step, name):
            insort(self._steps, _hash(_line(step, name)))
            self._append(step, name)

    def news(self, notices: Sequence[Notice]) -> list[Notice]:
        before = set(self._announced.keys)
        news = self._announced.news(notices)
        for key in before - self._announced.keys:
            self._append("gone", key)
        return news

    def add_notice(self, notice: Notice) -> None:
        self._announced.add([notice])
        self._append("notice", notice.key)

    def save(self) -> None:
        lines, self._unsaved = self._unsaved, []
        if lines and self._path:
            with self._context.warn_on_error("Events may be repeated after a restart"):
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
                with open(files.open_creating(self._path, flags), "wb") as stream:
                    stream.write(b"".join(line + b"\n" for line in lines))

    def _append(self, word: str, value: str) -> None:
        self._unsaved.append(_line(word, value))
        if len(self._unsaved) >= _MOST_UNSAVED:
            self.save()

    def _load(self) -> Iterator[int]:
        """Reads `since` and the notices, and yields the hash of each step. Damaged lines are skipped."""
        has_start = False
        for line in self._lines():
            with suppress(ValueError):
                word, _, value = line.decode("unicode_escape").partition(" ")
                if word in STEPS:
                    yield _hash(line)
                elif word == "notice":
                    self._announced.keys.add(value)
                elif word == "gone":
                    self._announced.keys.discard(value)
                elif word == "since":
                    self.since, has_start = min(self.since, int(value)), True
        if not has_start:
            self._append("since", str(self.since))
        self.save()

    def _lines(self) -> Iterator[bytes]:
        if self._path is None:
            return
        with suppress(OSError), files.open_regular(self._path) as stream:
            for line in stream:
                if not line.endswith(b"\n"):  # Cut off by a crash; the next line must not join it.
                    self._unsaved.append(b"")
                yield line.rstrip(b"\r\n")


def _line(word: str, value: str) -> bytes:
    return f"{word} {value}".encode("unicode_escape")


def _hash(line: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(line, digest_size=8).digest(), "big")
