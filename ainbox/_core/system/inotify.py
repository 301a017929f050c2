"""Linux's file events, for any number of folders through one instance.

A user has 128 instances by default. watchdog 6, the last for Python 3.10, takes one for each folder.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Protocol

assert sys.platform == "linux"

# From inotify(7).
_MODIFY, _ATTRIB, _MOVED_TO, _CREATE, _MOVE_SELF = 0x2, 0x4, 0x80, 0x100, 0x800
_Q_OVERFLOW, _IGNORED, _ISDIR = 0x4000, 0x8000, 0x40000000
_EVENT = struct.Struct("iIII")  # Watch, mask, cookie, and the length of the name that follows.

_libc = ctypes.CDLL(None)


class Listener(Protocol):
    def on_file(self, name: str | None) -> None:
        """None stands for any file: the kernel has dropped events."""

    def on_lost(self) -> None:
        """The folder was deleted, moved or unmounted, and no more events will come."""


class Inotify:
    """Once opened, it stays open: closing an instance takes milliseconds, and dropping a watch does not."""

    def __init__(self) -> None:
        self._descriptor = -1
        self._lock = threading.RLock()
        self._listeners: dict[int, set[Listener]] = {}
        os.register_at_fork(after_in_child=self._leave_to_parent)

    def add(self, folder: str, listener: Listener) -> Callable[[], None] | None:
        """Returns what ends the watch. None if the folder is missing, or a limit is reached."""
        with self._lock:
            if self._descriptor < 0:
                self._descriptor = _libc.inotify_init1(os.O_CLOEXEC)
                if self._descriptor < 0:
                    return None
                threading.Thread(target=self._read, name="inotify", daemon=True).start()
            mask = _MODIFY | _ATTRIB | _MOVED_TO | _CREATE | _MOVE_SELF
            # Every path to one folder gives the same watch.
            watch = _libc.inotify_add_watch(self._descriptor, os.fsencode(folder), mask)
            if watch < 0:
                return None
            self._listeners.setdefault(watch, set()).add(listener)
        return lambda: self._remove(watch, listener)

    def _remove(self, watch: int, listener: Listener) -> None:
        with self._lock:
            if listener in (listeners := self._listeners.get(watch, set())):
                listeners.remove(listener)
                if not listeners:
                    self._drop(watch)

    def _drop(self, watch: int) -> set[Listener]:
        with self._lock:
            _libc.inotify_rm_watch(self._descriptor, watch)
            return self._listeners.pop(watch, set())

    def _read(self) -> None:
        while True:
            for watch, mask, name in _events_in(os.read(self._descriptor, 64 * 1024)):
                self._tell(watch, mask, name)

    def _tell(self, watch: int, mask: int, name: str) -> None:
        if mask & (_IGNORED | _MOVE_SELF):
            for listener in self._drop(watch):
                listener.on_lost()
        elif not mask & _ISDIR:
            with self._lock:
                watches = list(self._listeners) if mask & _Q_OVERFLOW else [watch]
                listeners = [listener for one in watches for listener in self._listeners.get(one, ())]
            for listener in listeners:
                listener.on_file(name or None)

    def _leave_to_parent(self) -> None:
        """A forked child has no reading thread, and would change its parent's watches."""
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self._lock, self._listeners = -1, threading.RLock(), {}


def _events_in(data: bytes) -> Iterator[tuple[int, int, str]]:
    end = 0
    while end < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, end)
        start = end + _EVENT.size
        end = start + length
        yield watch, mask, os.fsdecode(data[start:end].rstrip(b"\0"))


INSTANCE = Inotify()
