"""Caches: files that may be missing, damaged or unwritable at any moment, at no cost but time."""

from __future__ import annotations

import json
import os
import sys
import time
import zlib
from contextlib import suppress
from typing import Any

from . import files

# FAT keeps times in steps of two seconds; no file system in use is coarser.
_COARSE_SECONDS = 2.0
FINE_SECONDS = 0.02


def user_cache_folder() -> str:
    """Where platformdirs would put it; importing that costs more than most commands take."""
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA") or os.path.join(files.home(), "AppData", "Local")
        return os.path.join(local, "ainbox", "Cache")
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    chosen = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(chosen if os.path.isabs(chosen) else os.path.join(files.home(), usual), "ainbox")


def checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


def short_name(text: str) -> str:
    """A file name for `text`. Two texts may share one, so it never stands for identity."""
    return f"{checksum(text):08x}"


def change_stamp(path: str) -> int:
    """A number that changes when a file, or the list of a folder's entries, does. 0 if it is missing."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return 0
    return max(status.st_mtime_ns, status.st_ctime_ns)


def change_stamp_or_zero(path: str) -> int:
    """The same, and 0 also for a path that cannot be looked at."""
    try:
        return change_stamp(path)
    except OSError:
        return 0


def is_settled(stamp: int) -> bool:
    """Whether a further change would show. Timestamps are coarse, so one as new as now proves nothing."""
    step = _COARSE_SECONDS if stamp % 10_000_000 == 0 else FINE_SECONDS
    return time.time() - stamp / 1e9 > step


def load(path: str, kind: str) -> Any:
    """What `save` stored under the same `kind`, or None."""
    try:
        check, _, data = (files.read_bytes(path) or b"").partition(b"\n")
    except OSError:
        return None
    return json.loads(data) if check == _check(kind, data) else None


def save(path: str, kind: str, value: Any) -> None:
    data = json.dumps(value, separators=(",", ":")).encode()
    with suppress(OSError):
        files.replace(path, _check(kind, data) + b"\n" + data, durable=False)


def discard(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def clear_old(before: float) -> None:
    """The user's caches that were last written before that time. A search index is dear, and stays."""
    top = user_cache_folder()
    for folder in (top, os.path.join(top, "settings"), os.path.join(top, "reported")):
        for name in files.list_folder(folder):
            with suppress(OSError):  # Also for a folder.
                if (
                    not name.startswith("search-")
                    and os.lstat(path := os.path.join(folder, name)).st_mtime < before
                ):
                    os.unlink(path)


def _check(kind: str, data: bytes) -> bytes:
    return b"%a %08x" % (kind, zlib.crc32(data))
