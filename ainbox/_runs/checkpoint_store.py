"""Stored checkpoints. The database holds the text; the read-only file is a copy that can be made again."""

from __future__ import annotations

import os
import stat
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from ainbox._core.system import files

from . import layout
from .member import Member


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


def find(member: Member, original: str, version: int | None = None) -> Checkpoint | None:
    """Without a version, the latest."""
    query = f"{_SELECT} AND original_id = ? AND version = coalesce(?, version) ORDER BY version DESC LIMIT 1"
    row = member.db.execute(query, member.run, original, version).fetchone()
    return _checkpoint(member, row) if row else None


def listed(member: Member, original: str | None) -> list[Checkpoint]:
    query = f"{_SELECT} AND original_id = coalesce(?, original_id) ORDER BY rowid"
    return [_checkpoint(member, row) for row in member.db.execute(query, member.run, original)]


def text_of(member: Member, checkpoint: Checkpoint) -> str:
    return _column(member, checkpoint, "body")


def request_digest(member: Member, checkpoint: Checkpoint) -> str:
    return _column(member, checkpoint, "request_digest")


def store(member: Member, checkpoint: Checkpoint, digest: str, text: str) -> None:
    """The file comes before the commit. One that a crash left was never announced, and is written over."""
    member.db.execute(
        "INSERT INTO ainbox_checkpoints (run_id, original_id, version, task_id, agent_id, created_at, "
        "message_id, request_digest, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(member.run, *checkpoint[:-1], digest, text),
    )
    _write(member, checkpoint.path, text.encode())


def restore(member: Member, checkpoint: Checkpoint) -> None:
    """Undo an edit or a removal of the file, where that is possible."""
    data = text_of(member, checkpoint).encode()
    with suppress(OSError):
        if files.read_bytes(checkpoint.path) != data:
            _write(member, checkpoint.path, data)


def _write(member: Member, path: str, data: bytes) -> None:
    if sys.platform == "win32" and os.path.exists(path):
        os.chmod(path, stat.S_IWRITE)
    files.replace(path, data, layout.sharing(member.db.path))
    with suppress(OSError):  # Not every file system has modes.
        os.chmod(path, stat.S_IMODE(os.stat(path).st_mode) & ~0o222)


def _column(member: Member, checkpoint: Checkpoint, name: str) -> str:
    query = f"SELECT {name} FROM ainbox_checkpoints WHERE run_id = ? AND original_id = ? AND version = ?"
    return str(member.db.value(query, member.run, checkpoint.original_task_message_id, checkpoint.version))


def _checkpoint(member: Member, row: tuple[Any, ...]) -> Checkpoint:
    return Checkpoint._make((*row, layout.checkpoint_file(member.db.path, member.run, row[0], int(row[1]))))
