"""The one way to wait: look, sleep until a trigger fires, and look again.

`wait_until` is that loop. What never ends, such as `watch`, runs a loop of its own around a `Watcher`.
"""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import Any, TypeVar

from .config import trust
from .config.settings import SHARED_ROOT
from .context import Context
from .errors import InvalidValueError, MailboxError
from .exchange import liveness, presence
from .notices import Triggers
from .system import caches, file_events

Found = TypeVar("Found")

# Network and container mounts report no events.
SAFETY_POLL_SECONDS = 2.0
# A server reports a change only once, and the report can be lost when its leader changes.
WATCH_TRUSTED_SECONDS = 10.0
# Outside Linux, each watched folder takes threads of its own.
_MOST_FOLDERS = 10
# A due time that stays in the past must not make us spin.
_OVERDUE_PAUSE_SECONDS = 1.0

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
    context: Context,
    what: str,
    look: Callable[[], Found | None],
    triggers: Triggers | Callable[[], Triggers],
    timeout: float | None,
    *,
    poll: float | None = None,
    detail: dict[str, Any] | None = None,
) -> Found | None:
    """The first result of `look` that is not None, or None after `timeout` seconds.

    `triggers` say what must change before `look` can succeed. If they are a function, it is called after each
    look that found nothing. Meanwhile `status` shows the agent as "waiting for `what`", with `detail`.
    """
    check_timeout(timeout)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    poll = min(poll or SAFETY_POLL_SECONDS, liveness.BEAT_SECONDS)
    with closing(presence.Heartbeat(context, what, detail)) as heartbeat, Watcher(context) as watcher:
        while True:
            is_last = time.monotonic() >= deadline
            if (found := look()) is not None or is_last:
                return found
            heartbeat.beat()
            watcher.follow(triggers() if callable(triggers) else triggers)
            watcher.pause(min(poll, deadline - time.monotonic()))


class Watcher:
    """Hears triggers fire. Use it in a `with` block; only `wake` may be called from several threads at once.

    `on_wake` is for a caller that cannot block in `pause`. It must neither block nor raise.
    """

    def __init__(self, context: Context, on_wake: Callable[[], None] = lambda: None) -> None:
        self.triggers = Triggers()
        self._context = context
        self._on_wake = on_wake
        self._cancellation = _cancellation()
        self._watches: dict[tuple[str, str], ExitStack] = {}
        self._paths: set[str] = set()
        self._wake_ups = 0
        self._was_overdue = False
        self._team_checked_at = time.monotonic()

    def __enter__(self) -> Watcher:
        return self

    def __exit__(self, *_: object) -> None:
        self.follow(Triggers())

    def follow(self, triggers: Triggers) -> None:
        """Listen for these triggers, and no longer for earlier ones."""
        self.triggers, self._paths = triggers, set(map(os.path.abspath, triggers.paths))
        wanted = {("mail", "")} if triggers.mail else set()
        wanted |= {("records", collection) for collection in triggers.collections}
        wanted |= {("folder", folder) for folder in _folders_to_watch(self._paths)}
        for key in self._watches.keys() - wanted:
            self._watches.pop(key).close()
        for key in wanted - self._watches.keys():
            stack = ExitStack()
            stack.enter_context(self._watch(*key))
            self._watches[key] = stack
            self.wake()  # Something may have changed before the watch began.

    def pause(self, longest: float | None = None) -> None:
        """Sleep until a trigger fires, or at most `longest` seconds. Raises once the wait must end."""
        if self.triggers.mail:  # A wait for a ballot or a lock stays with the exchange that holds it.
            self.follow_team()
        until_due = self.seconds_until_due()
        is_still_overdue, self._was_overdue = self._was_overdue and until_due <= 0, until_due <= 0
        seconds = _OVERDUE_PAUSE_SECONDS if is_still_overdue else until_due
        changed = self._cancellation._changed
        changed.wait(max(0, min(seconds, SAFETY_POLL_SECONDS if longest is None else longest)))
        changed.clear()
        self._cancellation.check()
        self._context.workspace.check_not_removed()

    def follow_team(self) -> bool:
        """Go along if the user has given the workspace another exchange. Returns whether that is so."""
        if time.monotonic() - self._team_checked_at < SAFETY_POLL_SECONDS:
            return False
        self._team_checked_at, context = time.monotonic(), self._context
        with context.ignoring_errors():
            if (recorded := trust.settings_of(context.workspace.path)) is None:
                return False
            fresh, triggers = context.settings.read_again(recorded), self.triggers
            is_accepted = fresh.of_workspace().get(SHARED_ROOT.name) == recorded.get(SHARED_ROOT.name)
            if fresh.shared_root.value != context.settings.shared_root.value and is_accepted:
                self.follow(Triggers())
                if not context.is_person:  # The old team may have other projects.
                    presence.leave(context)
                context.take_exchange_of(fresh)
                self.follow(triggers)
                return True
        return False

    def wake(self) -> None:
        self._wake_ups += 1
        self._cancellation._changed.set()
        self._on_wake()

    def seconds_until_due(self) -> float:
        return self.triggers.due.timestamp() - time.time() if self.triggers.due else math.inf

    def stamps(self) -> list[int] | None:
        """Equal as long as no path or collection has changed. None if timestamps are too new to tell."""
        exchange, collections = self._context.exchange, self.triggers.collections
        shared = exchange.watch_paths(collections) if collections else []
        of_mail = exchange.watch_paths(()) or ()
        paths = [*self.triggers.paths, *(path for path in shared or () if path not in of_mail)]
        stamps = [caches.change_stamp(path) for path in paths]
        if not all(map(caches.is_settled, stamps)):
            return None
        # A server has no timestamps, so its reports are trusted for a while instead.
        heard = [self._wake_ups, int(time.monotonic() / WATCH_TRUSTED_SECONDS)] if shared is None else []
        return stamps + heard

    def _watch(self, kind: str, target: str) -> AbstractContextManager[object]:
        if kind == "mail":
            return self._context.exchange.on_mail(self.wake)
        if kind == "records":
            return self._context.exchange.on_records(target, self.wake)

        def on_file(name: str | None) -> None:
            # Other files must not count: reading a SQLite database writes to the files beside it.
            if name is None or target in self._paths or os.path.join(target, name) in self._paths:
                self.wake()

        return file_events.watching_names(target, on_file)


def _folders_to_watch(paths: Iterable[str]) -> list[str]:
    """Those that changed last. The safety poll covers the others, and those that do not exist yet."""
    folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in paths}
    return sorted(filter(os.path.isdir, folders), key=caches.change_stamp)[-_MOST_FOLDERS:]
