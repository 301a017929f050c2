"""One idle spell of a session: whether it still lasts, and whether anyone would see a turn."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ..._core import host_sessions, state_files
from ..._core.processes import Condition
from .. import sessions
from ..host import Call
from . import policy
from .ledger import Ledger, keys_in

LIFETIME_SECONDS = 7 * 24 * 3600
_LIFETIME_UNCHECKED_SECONDS = 12 * 3600
"""Where we cannot tell that the host has been killed."""
_TURN_ENDING_SECONDS = 60.0

Attendance = Callable[[], Condition | None]
"""The condition of whatever shows the session to its user."""


class Spell:
    def __init__(self, host: str, call: Call, attendance: Attendance) -> None:
        self.call = call
        self.ledger = Ledger(host, call.session)
        self._attendance = attendance
        self._memory_path = f"{sessions.listener_path(host, call.session)}.json"
        self._began = time.time()

    def begin(self) -> None:
        """It ends any earlier one. The hook that notes the end of the turn may still be running beside us."""
        self.ledger.take_over()
        while self._is_working() and self._is_wanted() and time.time() < self._began + _TURN_ENDING_SECONDS:
            time.sleep(0.1)

    def lasts(self) -> bool:
        return not self._is_working() and self._is_wanted()

    def is_suspended(self) -> bool:
        return self._attendance() == "suspended"

    def announced(self) -> set[str]:
        """The keys of the notices that hooks have shown to the session."""
        return keys_in(state_files.load(self._memory_path), "announced")

    def _is_working(self) -> bool:
        return state_files.load(self._memory_path).get("state") == "working"

    def _is_wanted(self) -> bool:
        condition = self._attendance()
        return (
            condition != "ended"
            and time.time() < self._began + (LIFETIME_SECONDS if condition else _LIFETIME_UNCHECKED_SECONDS)
            and not self._has_ended(state_files.load(host_sessions.record_path(self.call.session)))
            and self.ledger.is_current()
            and policy.is_on()
        )

    def _has_ended(self, record: dict[str, Any]) -> bool:
        """A session that another process resumes is on record as ended until its first hook has run."""
        call, seen = self.call, record.get("seen")
        is_from_before = isinstance(seen, float) and seen < self._began
        is_same_host = call.process is not None and record.get("process") == call.process
        is_resumed = call.moment == "start" and is_from_before and not is_same_host
        return bool(record.get("ended")) and not is_resumed
