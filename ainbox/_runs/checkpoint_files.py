"""Stored checkpoints. The database holds the text; the read-only file is a copy that can be made again."""

from __future__ import annotations

import os
import stat
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from ainbox._core.system import files

from . import layout
from .member import Seat


class Checkpoint(NamedTuple):
    original_task_message_id: str
    version: int
    task_id: str
    agent_id: str
    created_at: int
    message_id: str
    """Of the message that told the lead."""
    path: str


_SELECT = (
    "SELECT original_id, version, task_id, agent_id, created_at, message_id FROM ainbox_checkpoints "
    "WHERE run_id = ?"
)


def find(seat: Seat, original: str, version: int | None = None) -> Checkpoint | None:
    """Without a version, the latest."""
    query = f"{_SELECT} AND original_id = ? AND version = coalesce(?, version) ORDER BY version DESC LIMIT 1"
    row = seat.db.execute(query, seat.run, original, version).fetchone()
    return _checkpoint(seat, row) if row else None


def listed(seat: Seat, original: str | None) -> list[Checkpoint]:
    query = f"{_SELECT} AND original_id = coalesce(?, original_id) ORDER BY rowid"
    return [_checkpoint(seat, row) for row in seat.db.execute(query, seat.run, original)]


def text_of(seat: Seat, checkpoint: Checkpoint) -> str:
    return _column(seat, checkpoint, "body")


def request_digest(seat: Seat, checkpoint: Checkpoint) -> str:
    return _column(seat, checkpoint, "request_digest")


def store(seat: Seat, checkpoint: Checkpoint, digest: str, text: str) -> None:
    """The file comes before the commit. One that a crash left was never announced, and is written over."""
    seat.db.execute(
        "INSERT INTO ainbox_checkpoints (run_id, original_id, version, task_id, agent_id, created_at, "
        "message_id, request_digest, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(seat.run, *checkpoint[:-1], digest, text),
    )
    _write(seat, checkpoint.path, text.encode())


def restore(seat: Seat, checkpoint: Checkpoint) -> None:
    """Undo an edit or a removal of the file, where that is possible."""
    data = text_of(seat, checkpoint).encode()
    with suppress(OSError):
        if files.read_bytes(checkpoint.path) != data:
            _write(seat, checkpoint.path, data)


def _write(seat: Seat, path: str, data: bytes) -> None:
    if sys.platform == "win32" and os.path.exists(path):
        os.chmod(path, stat.S_IWRITE)
    files.replace(path, data, layout.sharing(seat.db.path))
    with suppress(OSError):  # Not every file system has modes.
        os.chmod(path, stat.S_IMODE(os.stat(path).st_mode) & ~0o222)


def _column(seat: Seat, checkpoint: Checkpoint, name: str) -> str:
    query = f"SELECT {name} FROM ainbox_checkpoints WHERE run_id = ? AND original_id = ? AND version = ?"
    return str(seat.db.value(query, seat.run, checkpoint.original_task_message_id, checkpoint.version))


def _checkpoint(seat: Seat, row: tuple[Any, ...]) -> Checkpoint:
    return Checkpoint._make((*row, layout.checkpoint_file(seat.db.path, seat.run, row[0], int(row[1]))))
