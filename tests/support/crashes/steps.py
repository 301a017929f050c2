"""In the process under test: see each file-system step just before it is taken, and fail at a chosen one.

`test_durability.py` checks against strace that no change to a file gets past this.
"""

import builtins
import contextlib
import errno
import io
import itertools
import os
import signal
import sys

KILL, DISK_FULL, IO_ERROR, READ_ERROR = "kill", "disk full", "I/O error", "read error"
_TAKING_ROOM = {"create", "write", "link", "rename", "mkdir"}
_CHANGES = {*_TAKING_ROOM, "remove", "rmdir", "truncate", "chmod", "utime"}
# A kill at any other step leaves what a kill at the next of these does.
_STRIKES = {
    KILL: {*_CHANGES, "print"},
    DISK_FULL: {*_CHANGES, "fsync"},
    IO_ERROR: {*_CHANGES, "fsync"},
    READ_ERROR: {"flock", "open", "listdir", "scandir", "stat"},
}
_AUDITED = ("link", "rename", "mkdir", "remove", "rmdir", "truncate", "chmod", "utime", "listdir", "scandir")


class Steps:
    """`fault` strikes at the `at`th step that it can. A full disk stays full; an error passes."""

    def __init__(self, root, log, fault=None, at=0):
        self._root, self._log, self._fault, self._at = os.path.join(root, ""), log, fault, at
        self._count = itertools.count(1)
        self._write, self._open, self._stat = os.write, io.open, os.lstat

    def watch(self):
        sys.addaudithook(self._audit)
        builtins.open = io.open = self._opening
        os.write = self._writing
        os.fsync = self._before("fsync", os.fsync if self._fault is None else lambda _: None)
        os.stat, os.lstat = self._before("stat", os.stat), self._before("stat", os.lstat)
        sys.stdout = self._opening(1, "w", closefd=False)

    def _audit(self, event, arguments):
        if event == "open" and not isinstance(arguments[0], int):
            self._step("create" if arguments[2] & os.O_CREAT else "open", arguments[0])
            if arguments[2] & os.O_TRUNC:
                self._step("truncate", arguments[0])
        elif event == "fcntl.flock":
            self._step("flock", arguments[0])
        elif event.startswith("os.") and event[3:] in _AUDITED:
            self._step(event[3:], arguments[event in ("os.link", "os.rename")])

    def _before(self, kind, function):
        def stepped(place, **options):
            self._step(kind, place)
            return function(place, **options)

        return stepped

    def _opening(self, file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, **options):
        if set(mode) <= set("rbt"):
            return self._open(file, mode, buffering, encoding, errors, newline, **options)
        raw = _SteppedFile(file, mode.replace("t", ""), **options)
        raw.writing = self._writing
        stream = raw if buffering == 0 else (io.BufferedRandom if "+" in mode else io.BufferedWriter)(raw)
        return stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)

    def _writing(self, descriptor, data):
        def tear():
            self._write(descriptor, data[: len(data) // 2])

        if descriptor == 1:
            self._take("print", "stdout")
        else:
            self._step("write", descriptor, tear)
        return self._write(descriptor, data)

    def _step(self, kind, place, last_act=None):
        path = _path_of(place) if isinstance(place, int) else os.fsdecode(place or ".")
        if not path.startswith(self._root) and path.startswith(("/", "pipe:", "socket:")):
            return
        if kind == "create" and self._exists(path):
            kind = "open"
        elif kind in ("remove", "truncate") and os.path.isabs(path) and not self._exists(path):
            kind = "stat"
        self._take(kind, path, last_act)

    def _take(self, kind, path, last_act=None):
        if self._fault is None:
            return self._note(kind, path)
        if kind not in _STRIKES[self._fault] or (number := next(self._count)) < self._at:
            return None
        if number == self._at:
            self._note(kind, path)
            if last_act:
                last_act()
        elif self._fault != DISK_FULL or kind not in _TAKING_ROOM:
            return None
        if self._fault == KILL:
            os.kill(os.getpid(), signal.SIGKILL)
        code = errno.ENOSPC if self._fault == DISK_FULL else errno.EIO
        raise OSError(code, os.strerror(code), *([] if kind in ("write", "fsync", "flock") else [path]))

    def _exists(self, path):
        with contextlib.suppress(OSError):
            return bool(self._stat(path))
        return False

    def _note(self, kind, path):
        self._write(self._log, os.fsencode(f"{kind} {path.removeprefix(self._root)}\n"))


class _SteppedFile(io.FileIO):
    def write(self, data):
        return self.writing(self.fileno(), data)


def _path_of(descriptor):
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    except OSError:
        return f"descriptor {descriptor}"
