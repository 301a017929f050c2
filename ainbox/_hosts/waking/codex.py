"""Waking Codex. It has no hook that may wait, so we start the waker ourselves, and watch its terminals.

Sessions run in a shared server, which goes on after a terminal has quit: it would run a turn that nobody
sees, and reports the session's end only a minute later. Nor does it say which terminal shows which session.
So we note the terminals that are open when the user writes, and wake nobody for a minute after one closes.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from ainbox._core.exchange.records import entries
from ainbox._core.system import files, installation, processes
from ainbox._hosts.adapters.host import Call, Host
from ainbox._hosts.hooks.wording import is_from_user

from . import settings
from .state import WakerState

_DOUBT_SECONDS = 75.0


def after_hook(host: Host, call: Call) -> None:
    """Notes the open terminals at a prompt, and starts the waker at the end of a turn."""
    if host.waking != "queued" or call.moment not in ("prompt", "stop") or call.subagent:
        return
    if sys.platform == "win32" or not settings.is_on():
        return
    waker_state = WakerState(host.name, call.session)
    if (call.moment == "prompt" and is_from_user(call)) or "terminals" not in waker_state.load():
        _note_terminals(waker_state, host.name)
    if call.moment == "stop" and waker_state.load().get("terminals"):
        waker = subprocess.Popen(
            [*installation.own_command(), "waker", host.name, call.event],
            cwd=files.home(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert waker.stdin
        with waker.stdin:
            waker.stdin.write(json.dumps({"session_id": call.session, "cwd": call.folder}).encode())


def _note_terminals(waker_state: WakerState, program: str) -> None:
    """Without the shared server, what runs the hook is itself the terminal."""
    runner, found = processes.caller(), list(_at_terminals(program))
    waker_state.note(
        runner=runner and processes.mark(runner),
        terminals=[processes.mark(pid) for pid in ([runner] if runner and runner in found else found)],
    )


class Terminals:
    def __init__(self, waker_state: WakerState) -> None:
        entry = waker_state.load()
        self.runner: processes.Mark | None = entry.get("runner")
        self._state = waker_state
        self._open = entries(entry.get("terminals"), pid=int)
        self._doubt_ends: float | None = None

    def condition(self) -> processes.Condition:
        """It is "suspended" while a terminal that has just closed may have been this session's."""
        left = [one for one in self._open if processes.condition(one) in ("running", "suspended")]
        if not left or processes.condition(self.runner) == "ended":
            return "ended"
        if left != self._open:
            self._open, self._doubt_ends = left, time.monotonic() + _DOUBT_SECONDS
        if self._doubt_ends and time.monotonic() >= self._doubt_ends:
            self._doubt_ends = None
            self._state.note(terminals=left)
        is_shown = not self._doubt_ends and "running" in map(processes.condition, left)
        return "running" if is_shown else "suspended"


def _at_terminals(program: str) -> Iterator[int]:
    """The user's processes of that name that have a terminal."""
    if not processes.has_proc():
        yield from _listed_by_ps(program)
        return
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stream:
            name, _, fields = stream.read().partition(b"(")[2].rpartition(b")")
            is_own = os.fstat(stream.fileno()).st_uid == os.getuid()
            if name == program.encode() and is_own and fields.split()[4] != b"0":
                yield int(pid)


def _listed_by_ps(program: str) -> Iterator[int]:
    for line in processes.ps(["-ww", "-U", str(os.getuid())], "tty", "comm"):
        pid, terminal, path = line.split(None, 2)
        if os.path.basename(path) == program and terminal.strip("?-"):
            yield int(pid)
