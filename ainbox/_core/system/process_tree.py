"""Running a process in the background, and later ending all that it has started.

A process group is not enough, since hosts give each command its own. So a process belongs to the tree if
it has a tag in its environment, or descends from one that belongs. On Windows, a job object does all that.
"""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from . import processes

_GRACE_SECONDS = 5
_GIVING_UP_SECONDS = 15
_PR_SET_CHILD_SUBREAPER = 36
_JOB_PROCESS_IDS = 3
_JOB_EXTENDED_LIMITS = 9
_JOB_KILL_ON_CLOSE = 0x2000


class _Process(NamedTuple):
    pid: int
    parent: int
    start: bytes
    """It tells the process from a later one with the same id."""
    words: bytes
    """Its arguments and environment, as far as we may see them."""


def start_in_background(command: Sequence[str], folder: str, variables: Mapping[str, str]) -> None:
    """The new process is to call `become_root`."""
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    if sys.platform != "win32":
        process.wait()


def become_root() -> None:
    """Leave the starter's tree, and keep hold of all descendants. Call it before any thread runs."""
    if sys.platform == "win32":
        _limit_job(_JOB_KILL_ON_CLOSE)
        ctypes.windll.kernel32.AssignProcessToJobObject(_job(), ctypes.c_void_p(-1))
    elif os.fork():
        os._exit(0)
    elif sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap_orphans() -> None:
    """For a root, while it waits for no child of its own."""
    if sys.platform != "win32":
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def end(tag: str, root: int | None, *, sparing: str) -> None:
    """Ask them to end, and then kill them. `tag` is `NAME=VALUE`; `root` must be known to be ours.

    This process stays, and so does one that has `sparing` among its words. On Windows, a root's descendants
    end when it does.
    """
    if sys.platform == "win32":
        if root == os.getpid():
            _empty_job()
        elif root:
            with suppress(OSError):
                os.kill(root, signal.SIGTERM)
        return
    began = time.monotonic()
    known = {(one.pid, one.start) for one in _all() if one.pid == root}
    has_asked = False
    while time.monotonic() < began + _GIVING_UP_SECONDS:
        running = [one for one in _all() if sparing.encode() not in one.words]
        tree = {one.pid for one in running if (one.pid, one.start) in known or tag.encode() in one.words}
        while children := {one.pid for one in running if one.parent in tree} - tree:
            tree |= children
        known = {(one.pid, one.start) for one in running if one.pid in tree}
        if not (others := {one for one in known if one[0] != os.getpid()}):
            return
        is_late = time.monotonic() > began + _GRACE_SECONDS
        # What starts after the first request, such as a host's last hook, gets the same time to finish.
        for pid, _ in others if is_late or not has_asked else ():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL if is_late else signal.SIGTERM)
        has_asked = True
        time.sleep(0.1)


if sys.platform == "win32":

    @cache
    def _job() -> ctypes.c_void_p:
        ctypes.windll.kernel32.CreateJobObjectW.restype = ctypes.c_void_p
        return ctypes.c_void_p(ctypes.windll.kernel32.CreateJobObjectW(None, None))

    def _limit_job(flags: int) -> None:
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))()
        limits[4] = flags
        ctypes.windll.kernel32.SetInformationJobObject(
            _job(), _JOB_EXTENDED_LIMITS, limits, ctypes.sizeof(limits)
        )

    def _empty_job() -> None:
        """Once we are alone in it, what we start may outlive us, as an alert must."""
        give_up = time.monotonic() + _GIVING_UP_SECONDS
        while time.monotonic() < give_up:
            listed = (ctypes.c_size_t * 4096)()
            if not ctypes.windll.kernel32.QueryInformationJobObject(
                _job(), _JOB_PROCESS_IDS, listed, ctypes.sizeof(listed), None
            ):
                return
            pids = listed[8 // ctypes.sizeof(ctypes.c_size_t) :]  # Two counts come first.
            if not (others := set(pids) - {0, os.getpid()}):
                _limit_job(0)
                return
            for pid in others:
                with suppress(OSError):
                    os.kill(pid, signal.SIGTERM)
            time.sleep(0.1)


def _all() -> Iterator[_Process]:
    return _from_proc() if processes.has_proc() else _from_ps()


def _from_proc() -> Iterator[_Process]:
    def read(pid: str, name: str) -> bytes:
        with suppress(OSError), open(f"/proc/{pid}/{name}", "rb") as stream:
            return stream.read()
        return b""

    for pid in filter(str.isdigit, os.listdir("/proc")):
        status = read(pid, "stat").rpartition(b")")[2].split()
        if status and status[0] not in b"ZX":
            yield _Process(int(pid), int(status[1]), status[19], read(pid, "cmdline") + read(pid, "environ"))


def _from_ps() -> Iterator[_Process]:
    for line in processes.ps(["axeww"], "ppid", "stat", "lstart", "command"):
        pid, parent, state, *start, words = os.fsencode(line).split(None, 8)
        if not state.startswith(b"Z"):
            yield _Process(int(pid), int(parent), b" ".join(start), words)
