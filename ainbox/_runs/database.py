"""One connection to a file of runs: its transactions, and SQLite's failures as typed errors."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import Any, Literal

from ainbox._core.errors import BusyError, MailboxError, NotFoundError, StorageError
from ainbox._core.system import clock

from . import layout, registry, schema

LOCK_TIMEOUT_SECONDS = 5.0
# SQLite's busy handler ignores Ctrl-C and backs off until newcomers overtake it, so we retry in short steps.
_BUSY_TIMEOUT_SECONDS = 0.02

Mode = Literal["ro", "rw", "rwc"]
"""As in SQLite's URIs. A connection in `ro` leaves the file's timestamps alone, and only `rwc` creates it."""


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def as_time(milliseconds: int) -> datetime:
    return clock.from_epoch(milliseconds / 1000)


class Database:
    def __init__(self, path: str, connection: sqlite3.Connection, mode: Mode) -> None:
        self.path = path
        self.lock_timeout = LOCK_TIMEOUT_SECONDS
        self.now = 0
        """When the current transaction began."""
        self._connection = connection
        self._may_create = mode == "rwc"
        self._is_complete = False

    def execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(query, *values).fetchone()
        return None if row is None else row[0]

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._transaction("BEGIN"):
            if not self._is_complete:
                if schema.is_blank(self._connection):
                    raise _no_runs(self.path)
                self._is_complete = schema.has_additions(self._connection)
            if not self._is_complete:
                schema.create_temporary_additions(self._connection)
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Commits if the block ends well, and otherwise changes nothing."""
        if not self._is_complete:
            self._prepare_for_writing()
        with self._transaction("BEGIN IMMEDIATE"):
            if not self._is_complete:
                self._complete()
            yield
            layout.signal_change(self.path)  # In case this process is killed right after the commit.
            self._execute_retrying("COMMIT")
        layout.signal_change(self.path)

    def _prepare_for_writing(self) -> None:
        """Check that the file is ours before changing its journal mode."""
        with self._transaction("BEGIN"):
            if schema.is_blank(self._connection) and not self._may_create:
                raise _no_runs(self.path)
            self._is_complete = schema.has_additions(self._connection)
        with _typed_errors(self.path):
            self._execute_retrying("PRAGMA journal_mode = WAL")

    def _complete(self) -> None:
        if schema.is_blank(self._connection):
            schema.create_shared(self._connection)
        if not schema.has_additions(self._connection):
            schema.create_additions(self._connection)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with _typed_errors(self.path):
            try:
                self._execute_retrying(
                    "PRAGMA synchronous = FULL", begin, "SELECT count(*) FROM sqlite_master WHERE 0"
                )
                self.now = now_ms()
                yield
            finally:
                with suppress(sqlite3.Error):
                    self._connection.rollback()

    def _execute_retrying(self, *statements: str) -> None:
        give_up = time.monotonic() + self.lock_timeout
        for statement in statements:
            while True:
                try:
                    self._connection.execute(statement).fetchall()
                    break
                except sqlite3.OperationalError as error:
                    if not _is_lock(error) or time.monotonic() >= give_up:
                        raise
                    time.sleep(0.001)  # Some locks are reported without any wait.


@contextmanager
def opened(path: str, mode: Mode = "rw") -> Iterator[Database]:
    if not os.path.exists(path):
        if mode != "rwc":
            raise _no_runs(path)
    elif not os.path.isfile(path):
        raise StorageError(f"{path} is not a regular file", "Give --db the path of a database file.")
    with _typed_errors(path):
        connection = sqlite3.connect(
            _uri(path, mode), timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True
        )
        with closing(connection):
            for setting in ("foreign_keys = ON", "trusted_schema = OFF", "temp_store = MEMORY"):
                connection.execute(f"PRAGMA {setting}")
            connection.execute("PRAGMA fullfsync = ON")  # On macOS, as in `files.sync`.
            yield Database(path, connection, mode)


def _uri(path: str, mode: Mode) -> str:
    escaped = "".join(f"%{byte:02x}" for byte in os.fsencode(path.replace(os.sep, "/").removeprefix("/")))
    return f"file:///{escaped}?mode={mode}"


def _no_runs(path: str) -> NotFoundError:
    if not os.path.exists(path) and registry.was_used(path):
        return NotFoundError(
            f"There are no runs in {path}: it has been removed, as by `git clean`, and its runs are lost",
            "A lead starts anew with `run-create`. With --db, runs can be kept outside the repository.",
        )
    return NotFoundError(f"There are no runs in {path}", "Check --db; a lead starts one with `run-create`.")


def _is_lock(error: sqlite3.Error) -> bool:
    """By the message, since Python 3.10 does not give SQLite's code."""
    return "is locked" in str(error) or "locking protocol" in str(error)


@contextmanager
def _typed_errors(path: str) -> Iterator[None]:
    try:
        yield
    except schema.Unusable as error:
        raise StorageError(f"{path} {error}", "Upgrade AInbox, or give another --db.") from None
    except sqlite3.Error as error:
        raise _failure(path, error) from error


def _failure(path: str, error: sqlite3.Error) -> MailboxError:
    cause = str(error)
    if _is_lock(error):
        return BusyError(f"Another process holds {path}", "Nothing changed; try again.")
    if "full" in cause or "I/O" in cause:
        hint = "Check the disk and its free space, then repeat the command; nothing was lost."
    elif "readonly" in cause or "unable to open" in cause:
        hint = (
            "The file and its folder must be writable. In a sandbox, use the MCP tool `run` "
            "of the ainbox server, or a --db in a folder that every member may write to."
        )
    else:
        hint = "Check --db; if it is the right file, restore it from a copy."
    return StorageError(f"{path}: {cause}", hint)


@contextmanager
def peeking(path: str) -> Iterator[Database]:
    """One read-only transaction for notices and status, which must not wait long for a lock."""
    with opened(path, "ro") as db:
        db.lock_timeout = 1.0
        with db.reading():
            yield db
