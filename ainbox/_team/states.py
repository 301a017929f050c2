"""Whether an agent is working, waiting, idle or gone. What cannot be told is `unknown`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ainbox._core.config import paths
from ainbox._core.exchange import activity, presence
from ainbox._core.exchange.records import Value, entries
from ainbox._core.system import clock, processes
from ainbox._core.system.text import clip

State = Literal["working", "waiting", "idle", "gone", "unknown"]
# The longest that hosts let a shell command run. A turn that is interrupted calls no hook.
_WORKING_SECONDS = 11 * 60
_IDLE_UNCHECKED_SECONDS = 3600
# Hooks report once a minute, so a command that came soon after was still that session's.
_HOOK_LAG_SECONDS = 120
_LIVELINESS: tuple[State, ...] = ("waiting", "working", "idle")


class Sign(NamedTuple):
    state: State
    why: str
    since: int | None
    at: int = 0
    """A later command shows that the agent has outlived it."""


def is_local(place: Value) -> bool:
    return bool(place["host"] == paths.host_name())


def is_missing(path: str) -> bool:
    """What merely cannot be looked at is not."""
    try:
        os.stat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def is_removed(place: Value) -> bool:
    return is_local(place) and is_missing(place["workspace"])


def state_of(value: Value) -> Sign:
    """From the agent's record of presence. Any sign of life outweighs a process that has died."""
    seen_at = presence.places_in(value)
    seen = seen_at[0]["seen"] if seen_at else None
    hosts = list(map(_host_sign, activity.host_sessions(value)))
    signs = [*hosts, *_waiter_signs(value, hosts)]
    for state in _LIVELINESS:
        if alive := [sign for sign in signs if sign.state == state]:
            return max(alive, key=lambda sign: sign.at)
    if seen_at and all(map(is_removed, seen_at)):
        return Sign("gone", "its workspace has been removed", seen)
    last = max(signs, key=lambda sign: sign.at, default=None)
    commanded = max((place["commanded"] for place in entries(seen_at, commanded=int)), default=0)
    if last and commanded <= last.at:
        return last
    return Sign("unknown", "no hook or wait reports on it" if seen else "it has not used this exchange", seen)


def _waiter_signs(value: Value, hosts: list[Sign]) -> Iterator[Sign]:
    worked_at = max((sign.at for sign in hosts if sign.state == "working"), default=0)
    for waiter in activity.waiters(value):
        if fault := activity.fault_of(waiter):
            # It stands until the agent's next command clears it away.
            yield Sign("gone", f"its wait {fault}", waiter["at"], waiter["at"] + activity.SILENT_SECONDS)
        elif worked_at <= waiter["since"] + activity.BEAT_SECONDS:  # Else it waits in the background.
            yield Sign("waiting", f"for {clip(waiter['what'])}", waiter["since"], waiter["at"])


def _host_sign(session: Value) -> Sign:
    state, since, at = session["state"], session["since"], session["at"]
    condition, silence = processes.condition(session.get("process")), clock.age(at)
    if state == "ended":
        return Sign("gone", "its session has ended", since, at)
    if condition in ("ended", "suspended"):
        return Sign(
            "gone",
            f"its host {'has exited' if condition == 'ended' else 'is suspended'}",
            at,
            at + _HOOK_LAG_SECONDS,
        )
    if state == "working" and silence <= _WORKING_SECONDS:
        return Sign("working", "in a turn", since, at)
    if state == "idle" and (condition or silence <= _IDLE_UNCHECKED_SECONDS):
        return Sign("idle", "its turn has ended", since, at)
    return Sign("unknown", "its hooks have fallen silent", at, at)
