"""Where a database lies by default, and what is kept beside it."""

from __future__ import annotations

import os
from contextlib import suppress

from ainbox._core.config import paths
from ainbox._core.message.names import safe_name
from ainbox._core.system import files


def default_database(workspace: str) -> str:
    """One file for all worktrees of a repository."""
    return os.path.join(paths.project_of(workspace), paths.MAILBOX, "runs.sqlite3")


def side_folder(database: str) -> str:
    return f"{database}.ainbox"


def sharing(database: str) -> files.Sharing | None:
    return files.sharing_of(os.path.dirname(database))


def checkpoint_file(database: str, run: str, task: str, version: int) -> str:
    folder = os.path.join(side_folder(database), "checkpoints", safe_name(run), safe_name(task))
    return os.path.join(folder, f"{version:04}.md")


def watch_paths(database: str) -> tuple[str, ...]:
    """Files whose timestamps move with a write and never with a read, which rules out SQLite's log.

    `agent-mailbox` does not touch the file `bell`, but its writes reach the database
    when the last connection closes.
    """
    return database, _bell_file(database)


def signal_change(database: str) -> None:
    """Wake whoever waits. If that fails, they see the change at their next poll."""
    with suppress(OSError):
        descriptor = files.open_creating(_bell_file(database), os.O_WRONLY | os.O_CREAT, sharing(database))
        try:
            os.write(descriptor, b"\n")
        finally:
            os.close(descriptor)


def _bell_file(database: str) -> str:
    return os.path.join(side_folder(database), "bell")
