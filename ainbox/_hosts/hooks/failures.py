"""Hooks fail open, and record each failure for `mailbox doctor`."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ainbox._core.system import clock, state_files
from ainbox._plugins.checks import Finding

from . import idle

_RECENT_SECONDS = 24 * 3600
# Two files, so that no later failure hides that a tool was not checked.
_ANY_HOOK, _BEFORE_A_TOOL = "last-failure.json", "last-unchecked-tool.json"


def note(host: str, event: str, error: str) -> None:
    path = os.path.join(idle.state_folder(), _BEFORE_A_TOOL if event in idle.BEFORE_A_TOOL else _ANY_HOOK)
    with suppress(OSError):
        state_files.update(path, at=time.time(), hook=f"{host} {event}", error=error)


def findings() -> Iterator[Finding]:
    for name, outcome in ((_ANY_HOOK, ""), (_BEFORE_A_TOOL, ", and the tool ran unchecked")):
        path = os.path.join(idle.state_folder(), name)
        failure = state_files.load(path)
        if isinstance(at := failure.get("at"), float) and clock.age(at) < _RECENT_SECONDS:
            hook, error = failure.get("hook"), failure.get("error")
            yield Finding(
                check="hooks",
                status="warning",
                message=f"`{hook}` failed within the last day{outcome}: {error}",
                remedy="Once that is mended, forget it.",
                fix=partial(os.unlink, path),
            )
