"""An index's file: where it lies, and throwing it away at any sign of trouble."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

from ainbox._core.context import Context
from ainbox._core.errors import StorageError
from ainbox._core.message.names import safe_name
from ainbox._core.system import caches, files, locks

from .words import TOKENIZER

Result = TypeVar("Result")

_VERSION = 1
# `words` keeps no text, so a row cannot be deleted from it. One whose document is gone is an orphan,
# which no query returns, as ids are never used again.
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE sources (id INTEGER PRIMARY KEY, key TEXT UNIQUE, stamp INTEGER, checked_at REAL DEFAULT 0,
                          size INTEGER DEFAULT 0);
    CREATE TABLE documents (id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER, at INTEGER, sender TEXT,
                            recipient TEXT, thread TEXT, version INTEGER, name TEXT, UNIQUE (source, name));
    CREATE VIRTUAL TABLE words USING fts5 (subject, body, content='', tokenize='{TOKENIZER}');
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_ORPHANS_ALLOWED = 2
"""The index is rebuilt once it has this many orphans for each live document."""


class IndexFile(NamedTuple):
    path: str
    lock: str


def in_workspace(context: Context) -> IndexFile | None:
    return _in_workspace(context, f"search-{safe_name(context.agent)}")


def _in_workspace(context: Context, name: str) -> IndexFile | None:
    workspace = context.workspace
    place = IndexFile(os.path.join(workspace.cache, f"{name}.sqlite"), workspace.lock_path(name))
    return place if workspace.exists() else None


def in_shared_cache(context: Context, name: str) -> IndexFile | None:
    """Not for an agent with keys, since the words of what it has opened must stay in its workspace."""
    if context.has_keys:
        return _in_workspace(context, f"search.{safe_name(name)}")
    start = os.path.join(context.shared_cache(), f"search-{safe_name(name)}")
    return IndexFile(f"{start}.sqlite", f"{start}.lock")


def with_index(place: IndexFile | None, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Run `work` on the stored index; failing that on a new one; failing that on one in memory."""
    if place:
        path = place.path
        with suppress(OSError), locks.locked(place.lock):
            files.make_folder(os.path.dirname(path))
            for _ in range(2):
                _create_private(path)
                # What a damaged file gives back may be of any type.
                with suppress(sqlite3.Error, TypeError, ValueError, MemoryError):
                    return _run(path, work)
                _discard(path)
    try:
        return _run(":memory:", work)
    except sqlite3.Error as error:
        raise StorageError(f"SQLite cannot search: {error}", "Use a Python whose SQLite has FTS5.") from None


def is_stored(database: sqlite3.Connection) -> bool:
    return bool(database.execute("PRAGMA database_list").fetchone()[2])


def _create_private(path: str) -> None:
    """It holds the words of encrypted mail. SQLite gives its journal the same mode."""
    if os.path.islink(path):
        os.unlink(path)
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _run(path: str, work: Callable[[sqlite3.Connection], Result]) -> Result:
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            database.executescript(_SCHEMA)
        elif _needs_rebuild(database):
            raise sqlite3.DatabaseError("the index is to be made anew")
        with database:
            return work(database)


def _needs_rebuild(database: sqlite3.Connection) -> bool:
    if database.execute("PRAGMA user_version").fetchone() != (_VERSION,):
        return True
    ever, now = database.execute(
        "SELECT (SELECT total(seq) FROM sqlite_sequence), (SELECT total(size) FROM sources)"
    ).fetchone()
    return bool(ever > (_ORPHANS_ALLOWED + 1) * now)


def _discard(path: str) -> None:
    caches.discard(path)
    caches.discard(f"{path}-journal")
