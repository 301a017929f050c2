"""One idle spell of a session: whether it still lasts, and whether anyone would see a turn."""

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

from . import settings
from .state import Ledger

_LIFETIME_UNCHECKED_SECONDS = 12 * 3600
"""Where we cannot tell that the host has been killed."""
_HOOK_SECONDS = 60.0

Attendance = Callable[[], Condition | None]
"""The condition of whatever shows the session to its user."""


class IdlePeriod:
    def __init__(self, host: str, call: Call, attendance: Attendance) -> None:
        self.call = call
        self.ledger = Ledger(host, call.session)
        self._attendance = attendance
        self._listener = sessions.listener_path(host, call.session)
        self._began = time.time()
        self.precedes_hooks = call.moment == "start" and call.process is None
        """Copilot runs none until the first prompt."""

    def begin(self) -> None:
        """It ends any earlier one. The hook of the same event runs beside us, and must finish first."""
        self.ledger.take_over()
        while self._is_hook_due() and self._is_wanted() and time.time() < self._began + _HOOK_SECONDS:
            time.sleep(0.1)
        with suppress(BusyError), locks.locked(f"{self._listener}.lock"):
            pass

    def lasts(self) -> bool:
        return not self._is_working() and not self._has_ended() and self._is_wanted()

    def is_suspended(self) -> bool:
        return self._attendance() == "suspended"

    def announced(self) -> set[str]:
        """The keys of the notices that hooks have shown to the session."""
        return Announced(self._memory().get("announced")).keys

    def _is_working(self) -> bool:
        return self._memory().get("state") == "working"

    def _is_wanted(self) -> bool:
        condition = self._attendance()
        return (
            condition != "ended"
            and time.time() < self._began + (WAKER_SECONDS if condition else _LIFETIME_UNCHECKED_SECONDS)
            and self.ledger.is_current()
            and settings.is_on()
        )

    def _is_hook_due(self) -> bool:
        has_started = self._record().get("process") == self.call.process and not self._has_ended()
        is_starting = self.call.moment == "start" and not self.precedes_hooks and not has_started
        return is_starting or self._is_working()

    def _has_ended(self) -> bool:
        """A session that is resumed stays on record as ended until its first hook."""
        record = self._record()
        is_from_before = isinstance(seen := record.get("seen"), float) and seen < self._began
        return bool(record.get("ended")) and not (self.precedes_hooks and is_from_before)

    def _record(self) -> dict[str, Any]:
        return state_files.load(host_sessions.record_path(self.call.session))

    def _memory(self) -> dict[str, Any]:
        return state_files.load(f"{self._listener}.json")
