"""Whether a process that a record names still runs, as far as that can be told from here."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Literal

from . import machine

Condition = Literal["running", "suspended", "ended"]
Mark = dict[str, Any]
_SHELLS = (b"sh", b"bash", b"dash", b"ash", b"zsh", b"ksh", b"fish", b"pwsh", b"busybox")


def mark(pid: int) -> Mark:
    """Identifies a process across machines and reboots, for `condition`."""
    status = _status(pid)
    return {"scope": _scope(), "pid": pid, "start": status[19] if status else None}


def caller() -> int | None:
    """On Linux, the nearest ancestor that is no shell: for a hook, its host."""
    pid = os.getppid()
    while status := _status(pid):
        with suppress(OSError), open(f"/proc/{pid}/comm", "rb") as stream:
            if stream.read().strip() not in _SHELLS:
                return pid
        pid = int(status[1])
    return None


def ancestors() -> Iterator[int]:
    """The nearest first. On Windows, none."""
    pid = 0 if sys.platform == "win32" else os.getppid()
    while pid > 0:
        yield pid
        status = _status(pid)
        pid = int(status[1]) if status else _parent_by_ps(pid)


def arguments(pid: int) -> list[str]:
    """On Linux, the words after the program's name."""
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as stream:
        return os.fsdecode(stream.read()).split("\0")[1:]
    return []


def _parent_by_ps(pid: int) -> int:
    import subprocess

    try:
        return int(subprocess.check_output(["/bin/ps", "-o", "ppid=", "-p", str(pid)]))
    except (OSError, ValueError, subprocess.SubprocessError):
        return 0


def condition(marked: object) -> Condition | None:
    """None for a process of another machine or container, and on Windows."""
    if sys.platform == "win32" or not isinstance(marked, dict) or marked.get("scope") != _scope():
        return None
    pid = marked.get("pid")
    if not isinstance(pid, int) or not 0 < pid < 2**31:
        return None
    if status := _status(pid):
        if status[0] in "ZX" or marked.get("start") != status[19]:
            return "ended"
        return "suspended" if status[0] == "T" else "running"
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return "ended"
    except PermissionError:
        pass
    return "running"


def _status(pid: int) -> list[str] | None:
    """On Linux, the fields of `stat` from the state on."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stream:
            fields = stream.read().rpartition(b")")[2].decode().split()
    except (OSError, ValueError):
        return None
    return fields if len(fields) > 19 else None


@cache
def _scope() -> str:
    """The boot and the pid namespace, within which process ids can be compared."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as stream:
            return f"{stream.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return machine.stored_id() or machine.host_name()
