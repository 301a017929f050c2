"""What tells this machine, or this container, from others."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from contextvars import ContextVar
from functools import cache

from . import caches, files

is_dry_run = ContextVar("is_dry_run", default=False)


def host_name() -> str:
    """For people to read. It may change at any time, as on a Mac that joins another network."""
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "")
    return os.uname().nodename


def id_path() -> str:
    """Not in `~/.mailbox`, which containers share, nor by XDG_DATA_HOME, which hosts do not pass on."""
    return os.path.join(files.home(), ".local", "state", "ainbox", "machine-id")


def stored_id() -> str:
    """Empty if there is none yet and a sandbox or a dry run keeps us from storing one."""
    path = id_path()
    with files.if_accessible():
        if not files.is_taken(path):
            if is_dry_run.get():
                return ""
            with files.staged(os.path.dirname(path), os.urandom(8).hex().encode() + b"\n") as temporary:
                files.publish(temporary, path)
        return (files.read_bytes(path) or b"")[:16].decode("ascii", "ignore").strip() + _id_of_system()
    return ""


@cache
def _id_of_system() -> str:
    """It tells apart machines that share a home folder."""
    content = None
    with files.if_accessible():
        content = files.read_bytes("/etc/machine-id")
    return caches.short_name(repr(content))


@cache
def source_of(path: str) -> str:
    """On Linux, the path within its file system, which need not exist.

    Two containers may both have a `/workspace`, each mounted from another folder. A sandbox that mounts a
    folder onto itself changes nothing.
    """
    inside = os.path.join(path, "")
    mounts = [(point, root) for point, root in _mounts() if inside.startswith(os.path.join(point, ""))]
    if not mounts:
        return path
    point, root = max(reversed(mounts), key=lambda mount: len(mount[0]))
    return os.path.normpath(os.path.join(root, inside[len(point) :].lstrip("/")))


@cache
def _mounts() -> list[tuple[str, str]]:
    """Each mount point, with the folder of its file system that it shows."""

    def unescaped(field: bytes) -> str:
        return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))

    with suppress(OSError), open("/proc/self/mountinfo", "rb") as stream:
        rows = [line.split(b" ") for line in stream]
        return [(unescaped(row[4]), unescaped(_device(row) + row[3])) for row in rows]
    return []


def _device(row: list[bytes]) -> bytes:
    """Only for the file systems that each container has for itself. A disk's number may change at boot."""
    return row[2] if row[row.index(b"-") + 1] in (b"tmpfs", b"overlay") else b""


def socket_error_text(number: int) -> str:
    if sys.platform == "win32":  # Its C library knows none of these.
        import ctypes

        return ctypes.FormatError(number).rstrip(".")
    return os.strerror(number)
