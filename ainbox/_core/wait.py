"""Waiting for something to become true, woken by events."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar

from .errors import InvalidValueError, MailboxError

Found = TypeVar("Found")
Watch = Callable[[Callable[[], None]], AbstractContextManager[object]]
"""Takes a function to call on every change, for as long as its block runs."""

# Network and container mounts report no events.
SAFETY_POLL_SECONDS = 2.0
# A server tells of a change only once, and that word can be lost when its leader changes.
WATCH_TRUSTED_SECONDS = 10.0

_this_thread = threading.local()


class CancelledError(MailboxError):
    code = "interrupted"
    exit_status = 130


class Cancellation:
    """Lets one thread end the waits of another, however deep in a feature they are."""

    def __init__(self) -> None:
        self._changed = threading.Event()
        self._is_set = False

    def set(self) -> None:
        self._is_set = True
        self._changed.set()

    def check(self) -> None:
        if self._is_set:
            raise CancelledError("The wait was called off", "Nothing was lost.")

    @contextmanager
    def in_this_thread(self) -> Iterator[None]:
        _this_thread.cancellation = self
        try:
            yield
        finally:
            del _this_thread.cancellation


def _cancellation() -> Cancellation:
    return getattr(_this_thread, "cancellation", None) or Cancellation()


def check_not_cancelled() -> None:
    _cancellation().check()


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and not timeout >= 0:
        raise InvalidValueError(
            f"The timeout {timeout} is not usable", "Give a number of seconds, 0 or more."
        )


def wait_until(
    look: Callable[[], Found | None],
    watches: Iterable[Watch],
    timeout: float | None,
    poll: float = SAFETY_POLL_SECONDS,
) -> Found | None:
    """What `look` first finds, or None once `timeout` seconds have passed."""
    check_timeout(timeout)
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    if (found := look()) is not None or timeout == 0:
        return found
    cancellation = _cancellation()
    changed = cancellation._changed
    with ExitStack() as stack:
        for watch in watches:
            stack.enter_context(watch(changed.set))
        while True:
            changed.clear()
            cancellation.check()
            remaining = deadline - time.monotonic()
            if (found := look()) is not None or remaining <= 0:
                return found
            changed.wait(min(remaining, poll))
