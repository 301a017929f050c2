"""Waiting for a message, with no transaction held."""

from __future__ import annotations

import time
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.errors import BusyError, StorageError, TimedOutError
from ainbox._core.notices import Triggers
from ainbox._core.wait import wait_until

from . import layout, leases
from .member import Member
from .messages import Message

# Neither a lease that runs out nor a send by `agent-mailbox` touches the file `bell`.
_POLL_SECONDS = 0.25
_ACTIVITY_STEP_MS = 10_000


def first_available(context: Context, member: Member, timeout: float) -> Message:
    deadline = time.monotonic() + timeout

    def look() -> Message | None:
        member.db.lock_timeout = deadline - time.monotonic()
        with suppress(BusyError), member.reading():
            if found := leases.available(member, 1):
                return found[0]
            member.check_open()
        return None

    _note_waiting(member)
    triggers, left = Triggers(paths=layout.watch_paths(member.db.path)), max(0, deadline - time.monotonic())
    if message := wait_until(context, "a run message", look, triggers, left, poll=_POLL_SECONDS):
        return message
    raise TimedOutError(f"No message came within {timeout:g} s", "Wait again, if there is time left.")


def _note_waiting(member: Member) -> None:
    """An agent that waits has not gone quiet; but saying so is worth neither a delay nor a failure."""
    member.db.lock_timeout = 0
    with suppress(BusyError, StorageError):
        with member.reading():
            is_due = member.db.now - member.active_at(member.agent) > _ACTIVITY_STEP_MS
        if is_due:
            with member.writing():
                pass  # Every write notes the activity.
