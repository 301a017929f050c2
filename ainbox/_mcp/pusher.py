"""The channel: a thread that pushes the events of whichever mailbox the server stands for."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache, partial

from ainbox._api import Mailbox, context_of
from ainbox._core.config import paths
from ainbox._core.errors import MailboxError, typed_errors
from ainbox._core.message.names import safe_name
from ainbox._core.notices import Notice
from ainbox._core.system import file_events
from ainbox._core.wait import SAFETY_POLL_SECONDS, Cancellation, CancelledError, Watcher
from ainbox._watch.follower import Follower, MailEvent
from ainbox._watch.throttle import Throttle

from . import channel_events
from .push_rules import PushRules
from .serving_place import ServingPlace
from .wire import Wire, internal_error

_GRACE_SECONDS = 5.0
# A tool call that the same change has woken goes first; to a model, this is no delay.
_COURTESY_SECONDS = 0.05
_WARNINGS_REMEMBERED = 100


class _Stopped(Exception):
    pass


class Pusher:
    def __init__(self, place: ServingPlace, wire: Wire, since: int, warn: Callable[[str], None]) -> None:
        self._place = place
        self._wire = wire
        self._since = since
        self._warn: Callable[[str], None] = lru_cache(_WARNINGS_REMEMBERED)(warn)  # Each one once.
        self._rules = PushRules(self._warn)
        self._cancellation = Cancellation()
        self._stopping = threading.Event()
        self._synced_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Leaves it the time to record an event that it has just pushed."""
        self._stopping.set()
        self._cancellation.set()
        self._place.changed.set()
        self._thread.join(_GRACE_SECONDS)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with typed_errors(), self._cancellation.in_this_thread():
                    if mailbox := self._place.used_mailbox(self._warn):
                        self._follow(mailbox)
                        continue
                    self._rules.refresh()
            except (_Stopped, CancelledError):
                return
            except MailboxError as error:
                self._warn(f"No events are pushed: {error}")
            except Exception as error:
                internal_error(error)
            self._place.changed.wait(min(self._rules.poll_seconds, SAFETY_POLL_SECONDS))
            self._place.changed.clear()

    def _follow(self, mailbox: Mailbox) -> None:
        """For as long as the server stands for `mailbox`."""
        journal = os.path.join(
            context_of(mailbox).workspace.state, "channel", f"{safe_name(mailbox.agent)}.log"
        )
        rules, checking, version = self._rules, Throttle(), None
        with (
            Watcher(context_of(mailbox)) as watcher,
            closing(Follower(mailbox, watcher, self._since, journal)) as follower,
            file_events.watching(paths.global_folder(), watcher.wake),
        ):
            while not self._stopping.is_set():
                if not (until_check := checking.rest_left()):
                    with checking.working():
                        if _identity(self._place.used_mailbox(self._warn)) != _identity(mailbox):
                            return
                rules.refresh()
                until_sync = self._sync_if_due(mailbox)
                if rules.enabled:
                    follower.pull()
                reconsider, version = version != rules.version, rules.version
                follower.tell(partial(self._push, mailbox.agent), reconsider=reconsider)
                watcher.pause(min(rules.poll_seconds, until_sync, until_check or math.inf))
                self._stopping.wait(_COURTESY_SECONDS)

    def _sync_if_due(self, mailbox: Mailbox) -> float:
        """Returns the seconds until the next one."""
        every = self._rules.sync_seconds
        if not every:
            return math.inf
        if time.monotonic() >= self._synced_at + every:
            with context_of(mailbox).warn_on_error("Auto sync failed"):
                mailbox.sync()
            self._synced_at = time.monotonic()
        return self._synced_at + every - time.monotonic()

    def _push(self, agent: str, event: MailEvent | Notice) -> bool:
        if self._stopping.is_set() or self._wire.ended.is_set():
            raise _Stopped
        if not self._rules.admits(channel_events.author_of(event)):
            return False
        if not self._wire.notify(channel_events.METHOD, channel_events.params(event, agent)):
            raise _Stopped
        return True


def _identity(mailbox: Mailbox | None) -> tuple[object, ...] | None:
    """What a session settles once, and a running server must not go on with when it changes."""
    if mailbox is None:
        return None
    context = context_of(mailbox)
    return mailbox.workspace, mailbox.agent, context.settings.shared_root.value, context.requires_signed
