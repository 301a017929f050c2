"""Staying up to date with what awaits an agent, at next to no cost while nothing happens."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from ainbox._core.exchange import presence
from ainbox._core.mail import sync
from ainbox._core.notices import Notice, Triggers
from ainbox._core.system import caches, file_events
from ainbox._core.wait import SAFETY_POLL_SECONDS, WATCH_TRUSTED_SECONDS, Watch

from .notices import notices_for, triggers_for

if TYPE_CHECKING:
    from ainbox._api import Mailbox

_ANNOUNCE_SECONDS = 60
# Outside Linux each takes threads of its own.
_MOST_FOLDERS = 6
# A plugin whose due time stays in the past must not make us spin.
_OVERDUE_PAUSE_SECONDS = 1.0


class Watches:
    """A changing set of watches, each of which calls `wake`."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._running: dict[tuple[str, str], ExitStack] = {}

    def __len__(self) -> int:
        return len(self._running)

    def keep(self, wanted: dict[tuple[str, str], Watch]) -> None:
        """Start those that are new, and end all others."""
        for key in self._running.keys() - wanted.keys():
            self._running.pop(key).close()
        for key in wanted.keys() - self._running.keys():
            stack = ExitStack()
            stack.enter_context(wanted[key](self._wake))
            self._running[key] = stack


class Watcher:
    """Use it in a `with` block, from one thread: `look`, `pause`, and again.

    Setting `changed`, from any thread, ends a pause.
    """

    def __init__(
        self, mailbox: Mailbox, *, unread_mail: bool = True, changed: threading.Event | None = None
    ) -> None:
        self.changed = changed or threading.Event()
        self._mailbox = mailbox
        self._context = mailbox._context
        self._unread_mail = unread_mail
        self._watches = Watches(self._wake)
        self._wake_ups = 0
        self._triggers = Triggers()
        self._stamps: list[int] | None = None
        self._notices: list[Notice] | None = None
        self._announced_at = -math.inf

    def __enter__(self) -> Watcher:
        self._arm()
        return self

    def __exit__(self, *_: object) -> None:
        self._watches.keep({})

    def look(self) -> list[Notice]:
        """Pull, and return all that awaits the agent. Plugins are asked only once a trigger has moved."""
        self.pull()
        return self.notices() or []

    def pull(self) -> None:
        if time.monotonic() - self._announced_at > _ANNOUNCE_SECONDS:
            self._announced_at = time.monotonic()
            presence.announce(self._context)
        with self._context.warn_on_error("New mail was not pulled"):
            if sync.pull(self._context):
                self._stamps = None

    def notices(self) -> list[Notice] | None:
        """None until the plugins have been able to answer."""
        with self._context.warn_on_error("Notices may be missing"):
            stamps = self._settled_stamps()
            if stamps is None or stamps != self._stamps or self._until_due() <= 0:
                self._stamps = None
                before, self._triggers = (
                    self._triggers,
                    triggers_for(self._mailbox, unread_mail=self._unread_mail),
                )
                self._arm()
                self._notices = notices_for(self._mailbox, unread_mail=self._unread_mail)
                if (before.paths, before.collections) == (self._triggers.paths, self._triggers.collections):
                    self._stamps = stamps
        return self._notices

    def pause(self, longest: float = SAFETY_POLL_SECONDS) -> None:
        """Until something may have changed. `longest` is the safety net for mounts that report nothing."""
        until_due = self._until_due()
        self.changed.wait(max(0, min(longest, until_due if until_due > 0 else _OVERDUE_PAUSE_SECONDS)))
        self.changed.clear()

    def _until_due(self) -> float:
        return self._triggers.due.timestamp() - time.time() if self._triggers.due else math.inf

    def _settled_stamps(self) -> list[int] | None:
        """None where timestamps cannot vouch that nothing has changed."""
        exchange, collections = self._context.exchange, self._triggers.collections
        shared = exchange.watch_paths(collections) if collections else []
        of_mail = exchange.watch_paths(()) or ()
        paths = [*self._triggers.paths, *(path for path in shared or () if path not in of_mail)]
        stamps = [caches.change_stamp(path) for path in paths]
        if not all(map(caches.is_settled, stamps)):
            return None
        # A server has no timestamps to show, and is spared by trusting its watches for a while.
        heard = [self._wake_ups, int(time.monotonic() / WATCH_TRUSTED_SECONDS)] if shared is None else []
        return stamps + heard

    def _wake(self) -> None:
        self._wake_ups += 1
        self.changed.set()

    def _arm(self) -> None:
        exchange = self._context.exchange
        wanted: dict[tuple[str, str], Watch] = {("mail", ""): exchange.on_mail}
        for collection in self._triggers.collections:
            wanted["records", collection] = partial(exchange.on_records, collection)
        for folder in folders_to_watch(self._triggers.paths):
            wanted["folder", folder] = partial(file_events.watching, folder)
        self._watches.keep(wanted)


def folders_to_watch(paths: Iterable[str]) -> list[str]:
    """The busiest few. The safety net covers the others, and those that do not exist yet."""
    folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in paths}
    return sorted(filter(os.path.isdir, folders), key=caches.change_stamp)[-_MOST_FOLDERS:]
