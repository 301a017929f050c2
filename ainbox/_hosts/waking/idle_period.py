"""The time between two turns of a session: whether it still lasts, and whether anyone would see a turn."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ainbox._core.config import host_sessions
from ainbox._core.errors import BusyError
from ainbox._core.notices import Announced
from ainbox._core.system import locks, state_files
from ainbox._core.system.processes import Condition
from ainbox._hosts import sessions
from ainbox._hosts.adapters.host import WAKER_SECONDS, Call
from ainbox._hosts.hooks import blocks

from . import settings
from .state import WakerState

_LIFETIME_UNCHECKED_SECONDS = 12 * 3600
"""For a host whose process cannot be seen, and so may have been killed."""
_HOOK_SECONDS = 60.0


class IdlePeriod:
    def __init__(self, host: str, call: Call, terminal: Callable[[], Condition | None]) -> None:
        """`terminal` gives the condition of the process that shows the session to its user."""
        self.call = call
        self.waker_state = WakerState(host, call.session)
        self._host = host
        self._terminal = terminal
        self._prefix = sessions.state_prefix(host, call.session)
        self._began = time.time()
        self.precedes_hooks = call.moment == "start" and call.process is None
        """Copilot runs no hook until the first prompt."""

    def begin(self) -> None:
        """Replaces any earlier waker, and lets the hook that runs for the same event finish."""
        self.waker_state.take_over()
        while self._is_hook_due() and self._is_wanted() and time.time() < self._began + _HOOK_SECONDS:
            time.sleep(0.1)
        with suppress(BusyError), locks.locked(f"{self._prefix}.lock"):
            pass

    def lasts(self) -> bool:
        return not self._is_working() and not self._has_ended() and self._is_wanted()

    def is_suspended(self) -> bool:
        """Nobody would see a turn, or a subagent's prompt is on the screen."""
        return self._terminal() == "suspended" or blocks.is_blocked(self._host, self.call.session)

    def announced(self) -> set[str]:
        """The keys of the notices that hooks have shown to the session."""
        return Announced(self._memory().get("announced")).keys

    def _is_working(self) -> bool:
        return self._memory().get("state") == "working"

    def _is_wanted(self) -> bool:
        condition = self._terminal()
        return (
            condition != "ended"
            and time.time() < self._began + (WAKER_SECONDS if condition else _LIFETIME_UNCHECKED_SECONDS)
            and self.waker_state.is_current()
            and settings.is_on()
        )

    def _is_hook_due(self) -> bool:
        session = host_sessions.load(self.call.session)
        has_started = session.process == self.call.process and not self._has_ended()
        is_starting = self.call.moment == "start" and not self.precedes_hooks and not has_started
        return is_starting or self._is_working()

    def _has_ended(self) -> bool:
        """A session that is resumed stays on record as ended until its first hook."""
        session = host_sessions.load(self.call.session)
        is_from_before = session.seen is not None and session.seen < self._began
        return bool(session.ended) and not (self.precedes_hooks and is_from_before)

    def _memory(self) -> dict[str, Any]:
        return state_files.load(f"{self._prefix}.json")
