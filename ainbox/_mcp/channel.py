"""The channel: a thread that pushes the events of the mailbox that the server serves."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial

from ainbox._api import Mailbox, context_of
from ainbox._core.config import allowlist, paths
from ainbox._core.config.settings import Settings
from ainbox._core.errors import MailboxError, typed_errors
from ainbox._core.message.model import announced_author, as_announced, is_from_person
from ainbox._core.message.names import safe_name
from ainbox._core.notice_text import defuse_tags
from ainbox._core.notices import NEXT, PREVIEW_LENGTH, Notice
from ainbox._core.system import caches, file_events
from ainbox._core.system.text import clip, inert_line, inert_lines
from ainbox._core.wait import SAFETY_POLL_SECONDS, Cancellation, CancelledError, Watcher
from ainbox._watch.event_feed import EventFeed, MailEvent, preview
from ainbox._watch.throttle import Throttle

from .mailbox_finder import MailboxFinder
from .settings import ENABLED, POLL_INTERVAL, SYNC_INTERVAL
from .transport import Transport, internal_error

_SHORTEST_SYNC_SECONDS = 0.25
_METHOD = "notifications/claude/channel"
_LONGEST_VALUE = 1000
_GRACE_SECONDS = 5.0
# A pause after each wake-up, so that a tool call that waits for the same change answers first.
_TOOL_CALLS_FIRST_SECONDS = 0.05
_WARNINGS_REMEMBERED = 100


class _Stopped(Exception):
    pass


class Channel:
    def __init__(
        self, finder: MailboxFinder, transport: Transport, since: int, warn: Callable[[str], None]
    ) -> None:
        self._finder = finder
        self._transport = transport
        self._since = since
        self._warn: Callable[[str], None] = lru_cache(_WARNINGS_REMEMBERED)(warn)  # Each one once.
        self._rules = _PushRules(self._warn)
        self._cancellation = Cancellation()
        self._stopping = threading.Event()
        self._synced_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Gives the thread time to record an event that it has just pushed."""
        self._stopping.set()
        self._cancellation.set()
        self._finder.changed.set()
        self._thread.join(_GRACE_SECONDS)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with typed_errors(), self._cancellation.in_this_thread():
                    if mailbox := self._finder.mailbox_to_follow(self._warn):
                        self._follow(mailbox)
                        continue
                    self._rules.refresh()
            except (_Stopped, CancelledError):
                return
            except MailboxError as error:
                self._warn(f"No events are pushed: {error}")
            except Exception as error:
                internal_error(error)
            self._finder.changed.wait(min(self._rules.poll_seconds, SAFETY_POLL_SECONDS))
            self._finder.changed.clear()

    def _follow(self, mailbox: Mailbox) -> None:
        """Push events for as long as `mailbox` is the one served."""
        journal = os.path.join(
            context_of(mailbox).workspace.state, "channel", f"{safe_name(mailbox.agent)}.log"
        )
        rules, checking, version = self._rules, Throttle(), None
        with (
            Watcher(context_of(mailbox)) as watcher,
            closing(EventFeed(mailbox, watcher, self._since, journal)) as feed,
            file_events.watching(paths.global_folder(), watcher.wake),
        ):
            while not self._stopping.is_set():
                if not (until_check := checking.seconds_to_rest()):
                    with checking.working():
                        if _identity(self._finder.mailbox_to_follow(self._warn)) != _identity(mailbox):
                            return
                rules.refresh()
                until_sync = self._sync_if_due(mailbox)
                if rules.enabled:
                    feed.pull()
                reconsider, version = version != rules.version, rules.version
                feed.report(partial(self._push, mailbox.agent), reconsider=reconsider)
                watcher.pause(min(rules.poll_seconds, until_sync, until_check or math.inf))
                self._stopping.wait(_TOOL_CALLS_FIRST_SECONDS)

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
        if self._stopping.is_set() or self._transport.ended.is_set():
            raise _Stopped
        if not self._rules.admits(_author_of(event)):
            return False
        if not self._transport.notify(_METHOD, _notification_params(event, agent)):
            raise _Stopped
        return True


def _identity(mailbox: Mailbox | None) -> tuple[object, ...] | None:
    """What a `Mailbox` reads only once. When any of it changes, the channel needs a new one."""
    if mailbox is None:
        return None
    context = context_of(mailbox)
    return mailbox.workspace, mailbox.agent, context.settings.shared_root.value, context.requires_signed


class _PushRules:
    """The channel's settings, read again whenever their file changes. A faulty one is only a warning."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._stamp: int | None = None
        self.version = 0
        """Counts the times that the settings may have changed."""
        self.refresh()

    def refresh(self) -> None:
        stamp = None
        with suppress(OSError):
            stamp = caches.change_stamp(allowlist.config_path())
        if stamp is None or stamp != self._stamp:
            self._stamp = stamp if stamp is not None and caches.is_settled(stamp) else None
            self.version += 1
            self._load()

    def admits(self, sender: str | None) -> bool:
        self.refresh()
        return self.enabled and self._admission(sender)

    def _load(self) -> None:
        current = Settings.of_user()
        self.enabled = False
        self.poll_seconds = POLL_INTERVAL.default / 1000
        self.sync_seconds = 0.0
        self._admission = allowlist.admission(self._warn)
        with self._warn_on_error("No events are pushed"):
            self.enabled = current.get(ENABLED)
        with self._warn_on_error("The default interval is used"):
            self.poll_seconds = current.get(POLL_INTERVAL) / 1000
        with self._warn_on_error("Auto sync is off"):
            if interval := current.get(SYNC_INTERVAL):
                self.sync_seconds = max(interval / 1000, _SHORTEST_SYNC_SECONDS)

    @contextmanager
    def _warn_on_error(self, consequence: str) -> Iterator[None]:
        try:
            with typed_errors():
                yield
        except MailboxError as error:
            self._warn(f"{consequence}: {error}")


def _author_of(event: MailEvent | Notice) -> str | None:
    return event.sender if isinstance(event, Notice) else announced_author(event.message)


def _notification_params(event: MailEvent | Notice, agent: str) -> dict[str, object]:
    if isinstance(event, Notice):
        content = (event.preview or event.summary)[:PREVIEW_LENGTH]
        meta = {"event": "notice", "id": event.key, "to": agent, "subject": event.summary}
        meta |= {
            "correlation_id": "",
            "kind": event.kind,
            "command": NEXT if event.handling else event.command,
        }
        meta["from"] = event.sender or ""
    else:
        message = as_announced(event.message)
        content = preview(message)
        meta = {"event": event.step, "id": message.id, "to": message.to, "subject": message.subject}
        meta |= {"correlation_id": message.correlation_id or "", "from": message.sender}
        if is_from_person(event.message):
            meta["from_person"] = "true"
    return {
        "content": defuse_tags(inert_lines(content)),
        "meta": {key: defuse_tags(inert_line(clip(value, _LONGEST_VALUE))) for key, value in meta.items()},
    }
