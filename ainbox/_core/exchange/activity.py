"""Signs of life, kept with an agent's presence: the heartbeats of its waits, and what hooks saw."""

from __future__ import annotations

import os
import time
from datetime import datetime
from typing import Literal

from ainbox._core.context import Context
from ainbox._core.exchange.records import Value, entries
from ainbox._core.system import caches, clock, processes

from . import presence

BEAT_SECONDS = 15
SILENT_SECONDS = 3 * BEAT_SECONDS
HostState = Literal["working", "idle", "ended"]
_MOST_KEPT = 16


def waiters(value: Value) -> list[Value]:
    return entries(value.get("waiters"), token=str, what=str, since=int, at=int)


def host_sessions(value: Value) -> list[Value]:
    return entries(value.get("sessions"), token=str, state=str, since=int, at=int)


def fault_of(waiter: Value) -> str | None:
    """Why a waiter is not alive, if it is not."""
    condition = processes.condition(waiter.get("process"))
    if condition in ("ended", "suspended"):
        return "was killed" if condition == "ended" else "is suspended"
    return "has fallen silent" if clock.age(waiter["at"]) > SILENT_SECONDS else None


def details_of_waits(context: Context) -> list[tuple[str, datetime, Value]]:
    """For each wait that is alive and has a `detail`: its agent, when it began, and that detail."""
    return [
        (agent, clock.from_epoch(waiter["since"]), waiter["detail"])
        for agent, value in presence.records(context).items()
        for waiter in entries(waiters(value), detail=dict)
        if not fault_of(waiter)
    ]


def without_dead_waiters(value: Value) -> Value:
    return _with_list(value, "waiters", [waiter for waiter in waiters(value) if not fault_of(waiter)])


class Heartbeat:
    """Shows a wait from the first `beat` until `close`. Call `beat` at least every few seconds.

    `what` completes "waiting for"; `detail` is for the feature that waits.
    """

    def __init__(self, context: Context, what: str, detail: Value | None = None) -> None:
        self._context = context
        self._sign: Value = {"token": os.urandom(6).hex(), "what": what, "detail": detail}
        self._since: int | None = None
        self._last = 0.0

    def beat(self) -> None:
        if not 0 <= time.time() - self._last < BEAT_SECONDS:
            self._last = time.time()
            self._since = min(self._since or int(self._last), int(self._last))
            process = processes.mark(os.getpid())
            self._enter({**self._sign, "since": self._since, "at": int(self._last), "process": process})

    def close(self) -> None:
        """A later `beat` begins a new wait."""
        if self._since:
            self._since, self._last = None, 0.0
            self._enter()

    def _enter(self, *own: Value) -> None:
        def change(value: Value) -> Value:
            others = [waiter for waiter in waiters(value) if waiter["token"] != self._sign["token"]]
            return _with_list(value, "waiters", [*others, *own])

        with self._context.ignoring_errors():
            presence.announce(self._context)
            presence.amend_own(self._context, change)


def note_host(context: Context, host_session: str, state: HostState, process: Value | None) -> None:
    """`process` is the host's, as `processes.mark` gives it."""
    token, now = caches.short_name(host_session), int(time.time())

    def change(value: Value) -> Value:
        known = host_sessions(value)
        since = next((s["since"] for s in known if (s["token"], s["state"]) == (token, state)), now)
        others = [sign for sign in known if sign["token"] != token and sign["state"] != "ended"]
        sign = {"token": token, "state": state, "since": min(since, now), "at": now, "process": process}
        return _with_list(value, "sessions", [*others, sign])

    presence.amend_own(context, change)


def _with_list(value: Value, key: str, signs: list[Value]) -> Value:
    rest = {name: item for name, item in value.items() if name != key}
    return {**rest, key: signs[-_MOST_KEPT:]} if signs else rest
