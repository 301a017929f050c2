"""Whether a process that a record names still runs, as far as that can be told from here.

Linux has /proc. On macOS we ask `ps`. Its sandbox refuses to run that, and there only an id in use counts.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from . import machine

Condition = Literal["running", "suspended", "ended"]
Mark = dict[str, Any]
_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "pwsh", "busybox")
_PS_KEPT_SECONDS = 5


class _Status(NamedTuple):
    name: str
    state: str
    parent: int
    start: str
    """It tells the process from a later one with the same id."""


def mark(pid: int) -> Mark:
    """Identifies a process across machines and reboots, for `condition`."""
    status = _status(pid)
    return {"scope": _scope(), "pid": pid, "start": status.start if status else None}


def caller() -> int | None:
    """The nearest ancestor that is no shell: for a hook, its host. None on Windows."""
    pid = os.getppid()
    while status := _status(pid):
        if status.name not in _SHELLS:
            return pid
        pid = status.parent
    return None


def ancestors() -> Iterator[int]:
    """The nearest first. On Windows, none."""
    pid = 0 if sys.platform == "win32" else os.getppid()
    while pid > 0:
        yield pid
        status = _status(pid)
        pid = status.parent if status else 0


def arguments(pid: int) -> list[str]:
    """The words after the program's name. `ps` also splits an argument at its spaces."""
    if not has_proc():
        return _about(pid, "args").split()[1:]
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as stream:
        return os.fsdecode(stream.read()).split("\0")[1:]
    return []


def condition(marked: object) -> Condition | None:
    """None for a process of another machine or container, and on Windows."""
    if sys.platform == "win32" or not isinstance(marked, dict) or marked.get("scope") != _scope():
        return None
    pid = marked.get("pid")
    if not isinstance(pid, int) or not 0 < pid < 2**31:
        return None
    status = _status(pid)
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return "ended"
    except PermissionError:
        pass
    if not status:
        return "running"
    # A mark has no start if it was made where `ps` cannot run.
    is_another = marked.get("start") != status.start and (has_proc() or marked.get("start") is not None)
    if status.state in "ZX" or is_another:
        return "ended"
    return "suspended" if status.state == "T" else "running"


@cache
def has_proc() -> bool:
    with suppress(OSError), open("/proc/self/stat", "rb"):
        return True
    return False


def ps(selection: list[str], *columns: str) -> list[str]:
    """A line for each process but `ps` itself: its id, then the columns. Raises OSError if it cannot run."""
    import subprocess

    options = [word for column in ("pid", *columns) for word in ("-o", f"{column}=")]
    with subprocess.Popen(
        ["/bin/ps", *selection, *options],
        env={"LC_ALL": "C", "TZ": "UTC0"},  # Else a start time would change as a laptop travels.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        lines = map(os.fsdecode, process.communicate()[0].splitlines())
    return [line for line in lines if line.split()[:1] != [str(process.pid)]]


def _status(pid: int) -> _Status | None:
    with suppress(OSError, ValueError, IndexError):
        if not has_proc():
            state, parent, *start, path = _about(pid, "stat", "ppid", "lstart", "comm").split(None, 7)
            name = os.path.basename(path).lstrip("-")  # A login shell is `-zsh`.
            return _Status(name, state[0], int(parent), " ".join(start))
        with open(f"/proc/{pid}/stat", "rb") as stream:
            name, _, rest = os.fsdecode(stream.read()).partition("(")[2].rpartition(")")
        fields = rest.split()
        return _Status(name, fields[0], int(fields[1]), fields[19])
    return None


def _about(pid: int, *columns: str) -> str:
    """What `ps` says of one process. A wait asks again and again, so the answer is kept a while."""
    return _about_in_period(pid, columns, time.monotonic() // _PS_KEPT_SECONDS)


@lru_cache
def _about_in_period(pid: int, columns: tuple[str, ...], period: float) -> str:
    if sys.platform != "win32":
        with suppress(OSError, IndexError):
            return ps(["-ww", "-p", str(pid)], *columns)[0].split(None, 1)[1].strip()
    return ""


def _scope() -> str:
    """Within it, process ids can be compared."""
    return _boot_and_namespace() or machine.stored_id() or machine.host_name()


@cache
def _boot_and_namespace() -> str:
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as stream:
        return f"{stream.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    return ""
