"""Locks that die with their process. The only module that knows how POSIX and Windows differ in that."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ainbox._core.errors import BusyError

from . import files

PATIENCE_SECONDS = 15.0
_seconds_left = math.inf

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def limit_waiting_to(seconds: float) -> None:
    """For all further locks of this process together. After that, each gets one try."""
    global _seconds_left
    _seconds_left = seconds


@contextmanager
def locked(
    path: str, *, patience: float = PATIENCE_SECONDS, sharing: files.Sharing | None = None
) -> Iterator[None]:
    """Hold the lock file at `path` against other processes and threads. It is not re-entrant."""
    global _seconds_left
    descriptor = files.open_creating(path, os.O_RDWR | os.O_CREAT, sharing)
    try:
        give_up = time.monotonic() + min(patience, _seconds_left)
        pause = 0.0005
        while not _try_lock(descriptor):
            if time.monotonic() >= give_up:
                raise BusyError(
                    f"Another process holds {path}", "Try again; if it lasts, look for a suspended `mailbox`."
                )
            time.sleep(pause)
            _seconds_left -= pause
            pause = min(pause * 2, 0.01)
        try:
            yield
        finally:
            with suppress(OSError):
                _unlock(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def claimed(path: str, sharing: files.Sharing | None = None) -> Iterator[bool]:
    """One try at the lock of a job that is done only once. The block must check that it is still to do.

    If the block ends well the job is done, so it no longer matters who holds the lock, and its file goes.
    """
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path, patience=0, sharing=sharing))
        except BusyError:
            is_ours = False
        else:
            is_ours = True
        yield is_ours
    if is_ours:
        with suppress(OSError):
            os.unlink(path)
