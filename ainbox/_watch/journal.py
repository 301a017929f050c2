"""What a follower has told already, and what it has yet to.

The working copy is a temporary SQLite file, so memory stays flat however much mail there is. With a journal,
it outlives the process. Followers that share a journal read it only as they start, so each hears all news.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.system import files

STEPS = ("sent", "received", "read")
"""In the order that one message takes them."""

_PENDING, _WITHHELD, _DONE = range(3)
_BATCH = 256
_SCHEMA = f"""
    PRAGMA cache_size = -256;
    PRAGMA journal_mode = OFF;
    CREATE TABLE steps (name BLOB, step INTEGER, state INTEGER, PRIMARY KEY (name, step)) WITHOUT ROWID;
    CREATE INDEX open_steps ON steps (state, name, step) WHERE state < {_DONE};
"""
_IN_STATE = f"state < {_DONE} AND state = ?"


class Journal:
    def __init__(self, context: Context, journal: str | None, since: int) -> None:
        self.since = since
        """When the first follower started, in nanoseconds. What was sent or read before is history."""
        self.notices: set[str] = set()
        self._context = context
        self._journal = journal
        self._unsaved: list[bytes] = []
        self._table = sqlite3.connect("")
        self._table.executescript(_SCHEMA)
        self._table.executemany(f"INSERT OR IGNORE INTO steps VALUES (?, ?, {_DONE})", self._replay())

    def close(self) -> None:
        self.save()
        self._table.close()

    def consider(self, step: str, names: Iterable[str]) -> None:
        number = STEPS.index(step)
        rows = ((_stored(name), number) for name in names)
        self._table.executemany(f"INSERT OR IGNORE INTO steps VALUES (?, ?, {_PENDING})", rows)

    def pending(self) -> list[tuple[str, str]]:
        """The oldest few, as step and file name. Each has to be finished, withheld or forgotten."""
        query = f"SELECT step, name FROM steps WHERE {_IN_STATE} ORDER BY name, step LIMIT {_BATCH}"
        return [(STEPS[step], _text(name)) for step, name in self._table.execute(query, (_PENDING,))]

    def is_done(self, step: str, name: str) -> bool:
        query = "SELECT state FROM steps WHERE name = ? AND step = ?"
        return (_DONE,) in self._table.execute(query, (_stored(name), STEPS.index(step))).fetchall()

    def finish(self, step: str, name: str) -> None:
        self._set(step, name, _DONE)
        self._note(step, name)

    def withhold(self, step: str, name: str) -> None:
        self._set(step, name, _WITHHELD)

    def release_withheld(self) -> None:
        self._table.execute(f"UPDATE steps SET state = {_PENDING} WHERE {_IN_STATE}", (_WITHHELD,))

    def forget(self, step: str, name: str) -> None:
        self._table.execute(
            "DELETE FROM steps WHERE name = ? AND step = ?", (_stored(name), STEPS.index(step))
        )

    def add_notice(self, key: str) -> None:
        self.notices.add(key)
        self._note("notice", key)

    def keep_notices(self, keys: Iterable[str]) -> None:
        """One that went away is news if it comes back."""
        for key in self.notices.difference(keys):
            self.notices.remove(key)
            self._note("gone", key)

    def save(self) -> None:
        lines, self._unsaved = self._unsaved, []
        if lines and self._journal:
            with self._context.warn_on_error("Events may be repeated after a restart"):
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
                with open(files.open_creating(self._journal, flags), "wb") as stream:
                    stream.write(b"".join(lines))

    def _set(self, step: str, name: str, state: int) -> None:
        self._table.execute("REPLACE INTO steps VALUES (?, ?, ?)", (_stored(name), STEPS.index(step), state))

    def _note(self, word: str, value: str) -> None:
        self._unsaved.append(b"%s %s\n" % (word.encode(), _stored(value)))

    def _replay(self) -> Iterator[tuple[bytes, int]]:
        """Takes in the start and the notices, and yields the steps. Other lines are passed over."""
        has_start = False
        for word, value in self._lines():
            with suppress(ValueError):
                if word in STEPS:
                    yield value, STEPS.index(word)
                elif word == "notice":
                    self.notices.add(_text(value))
                elif word == "gone":
                    self.notices.discard(_text(value))
                elif word == "since":
                    self.since, has_start = min(self.since, int(value)), True
        if not has_start:
            self._note("since", str(self.since))
        self.save()

    def _lines(self) -> Iterator[tuple[str, bytes]]:
        if self._journal is None:
            return
        with suppress(OSError), files.open_regular(self._journal) as stream:
            for line in stream:
                if not line.endswith(b"\n"):  # Cut off by a crash; the next line must not join it.
                    self._unsaved.append(b"\n")
                word, _, value = line.rstrip(b"\r\n").partition(b" ")
                yield word.decode("ascii", "replace"), value


def _stored(text: str) -> bytes:
    return text.encode("unicode_escape")


def _text(stored: bytes) -> str:
    return stored.decode("unicode_escape")
