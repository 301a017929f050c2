"""Following one agent's mail and notices.

Mail events are read off the folders, so it does not matter which process, or which program, took the step.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.mail import lookup
from ainbox._core.message import storage
from ainbox._core.message.model import Message, is_expired
from ainbox._core.message.storage import is_message_name
from ainbox._core.notices import PREVIEW_LENGTH, Notice
from ainbox._core.system import caches, file_events
from ainbox._core.wait import Watcher

from .journal import STEPS, Journal
from .notice_feed import NoticeFeed
from .throttle import Throttle

_MOST_REMEMBERED = 2000


class MailEvent(NamedTuple):
    step: str
    message: Message


Teller = Callable[[MailEvent | Notice], bool]
"""Returns False to withhold."""


def preview(message: Message) -> str:
    return message.body.removesuffix("\n")[:PREVIEW_LENGTH]


class Follower:
    """Use it inside `closing`, from one thread: `pull`, `tell`, let `watcher` pause, and again.

    Unread mail and notices are always news. What was sent or read is, from `since` on (in nanoseconds).
    """

    def __init__(self, mailbox: Mailbox, watcher: Watcher, since: int, journal: str | None = None) -> None:
        self.mailbox = mailbox
        self._context = context_of(mailbox)
        self._since = since - int(caches.FINE_SECONDS * 1e9)  # Timestamps lag behind the clock.
        self._journal = journal
        self._held = ExitStack()
        self._feed = NoticeFeed(mailbox, watcher, unread_mail=False)
        self.pull = self._feed.pull
        workspace = self._context.workspace
        folders = {"received": workspace.inbox, "sent": workspace.sent, "read": workspace.archive}
        self._arrivals = {step: _Arrivals(folder, watcher.wake) for step, folder in folders.items()}
        self._told: Journal | None = None
        self._withheld: set[str] = set()

    def close(self) -> None:
        self._held.close()

    def tell(self, teller: Teller, *, reconsider: bool = False) -> None:
        """Offer all that is new. With `reconsider`, also the unread mail that was withheld before."""
        if (told := self._told or self._start()) is None:
            return
        pending: set[tuple[str, int]] = set()
        if reconsider:
            pending = {(name, STEPS.index("received")) for name in self._withheld}
            self._withheld.clear()
        for number, step in enumerate(STEPS):
            with self._context.warn_on_error(f"Events of {step} mail may be missing"):
                for name in self._arrivals[step].candidates():
                    if not (told.has_step(step, name) or (step == "received" and name in self._withheld)):
                        pending.add((name, number))
        for name, number in sorted(pending):
            self._tell_step(told, teller, STEPS[number], name)
        self._tell_notices(told, teller)
        told.save()

    def _start(self) -> Journal | None:
        """Following creates no mailbox, until there is something to keep in it."""
        workspace = self._context.workspace
        if not workspace.exists() and not self._feed.notices():
            return None
        with self._context.warn_on_error("The mailbox is incomplete"):
            workspace.create()
        for arrivals in self._arrivals.values():
            self._held.enter_context(arrivals.watching())
        self._told = Journal(self._context, self._journal, self._since)
        self._held.callback(self._told.save)
        return self._told

    def _tell_step(self, told: Journal, teller: Teller, step: str, name: str) -> None:
        folder = self._arrivals[step].folder
        path = os.path.join(folder, name)
        is_history = step != "received" and 0 < _stamp(path) < told.since
        if is_history or (self._context.settings.from_hook and self._leads_out(path)):
            told.add_step(step, name)
            return
        stored = storage.load(path, self._context.report_damage)
        if stored is None:  # Moved on, or still being written.
            return
        is_own = lookup.owner(self._context, folder, stored.message) == self._context.agent
        if is_own and not (step == "received" and is_expired(stored.message)):
            if (shown := self._context.decrypt_and_verify(stored)) is None:
                return
            # Mail can pass through the inbox unseen, and be renamed as it leaves.
            for taken in ("received", "read") if step == "read" else (step,):
                if told.has_step(taken, stored.name):
                    continue
                if not teller(MailEvent(taken, shown.message)) and step == "received":
                    self._withheld.add(name)
                    return
                told.add_step(taken, stored.name)
                told.save()
        told.add_step(step, name)

    def _leads_out(self, path: str) -> bool:
        inside = os.path.join(self._context.workspace.path, "")
        return os.path.islink(path) and not os.path.realpath(path).startswith(inside)

    def _tell_notices(self, told: Journal, teller: Teller) -> None:
        notices = self._feed.notices()
        for notice in [] if notices is None else told.news(notices):
            if teller(notice):
                told.add_notice(notice)
                told.save()


def _stamp(path: str) -> int:
    try:
        return caches.change_stamp(path)
    except OSError:
        return 0


class _Arrivals:
    """File events name them at once. Listing the folder finds older ones, and any without an event."""

    def __init__(self, folder: str, wake: Callable[[], None]) -> None:
        self.folder = folder
        self._wake = wake
        self._named: deque[str] = deque()
        self._overflowed = False
        self._listed_stamp: int | None = None
        self._listing = Throttle()

    def watching(self) -> AbstractContextManager[None]:
        return file_events.watching_names(self.folder, self._on_file)

    def candidates(self) -> Iterator[str]:
        """Names that may be new. The same one can come again."""
        for _ in range(len(self._named)):
            yield self._named.popleft()
        stamp = caches.change_stamp(self.folder)
        if self._overflowed or (stamp != self._listed_stamp and not self._listing.rest_left()):
            self._overflowed = False
            is_settled = caches.is_settled(stamp)
            with self._listing.working(), suppress(FileNotFoundError), os.scandir(self.folder) as entries:
                yield from (entry.name for entry in entries if is_message_name(entry.name))
            self._listed_stamp = stamp if is_settled else None

    def _on_file(self, name: str | None) -> None:
        if name and is_message_name(name):
            if len(self._named) < _MOST_REMEMBERED:
                self._named.append(name)
            else:
                self._overflowed = True
        self._wake()
