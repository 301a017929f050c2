"""An agent's events: mail that is received, sent or read, and new notices.

Mail events are read from the folders, so it does not matter which process or program took the step.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.mail import lookup
from ainbox._core.mail.decrypt import decrypt_and_verify
from ainbox._core.message import storage
from ainbox._core.message.model import Message, is_expired
from ainbox._core.message.storage import is_message_name
from ainbox._core.notices import PREVIEW_LENGTH, Notice
from ainbox._core.shown import forget_preview, mail_key, note_preview
from ainbox._core.system import caches, file_events
from ainbox._core.wait import Watcher

from .journal import STEPS, Journal
from .notice_feed import NoticeFeed
from .throttle import Throttle

_MOST_NAMES_QUEUED = 2000


class MailEvent(NamedTuple):
    step: str
    message: Message


Reporter = Callable[[MailEvent | Notice], bool]
"""Reports an event, or returns False to withhold it."""


def preview(message: Message) -> str:
    return message.body.removesuffix("\n")[:PREVIEW_LENGTH]


class EventFeed:
    """Use it inside `closing`, from one thread: `pull`, `report`, let `watcher` pause, and again.

    Unread mail and open notices are reported however old they are. Sent and read mail is reported only from
    `since` on (in nanoseconds).
    """

    def __init__(
        self, mailbox: Mailbox, watcher: Watcher, since: int, journal_path: str | None = None
    ) -> None:
        self._context = context_of(mailbox)
        self._since = since - int(caches.FINE_SECONDS * 1e9)  # Timestamps lag behind the clock.
        self._journal_path = journal_path
        self._cleanup = ExitStack()
        self._notice_feed = NoticeFeed(mailbox, watcher, unread_mail=False)
        self.pull = self._notice_feed.pull
        workspace = self._context.workspace
        folders = {"received": workspace.inbox, "sent": workspace.sent, "read": workspace.archive}
        self._new_files = {step: _NewFiles(folder, watcher.wake) for step, folder in folders.items()}
        self._journal: Journal | None = None
        self._withheld: set[str] = set()

    def close(self) -> None:
        self._cleanup.close()

    def report(self, reporter: Reporter, *, reconsider: bool = False) -> None:
        """Offer all that is new. With `reconsider`, also the unread mail that was withheld before."""
        if (journal := self._journal or self._start()) is None:
            return
        pending: set[tuple[str, int]] = set()
        if reconsider:
            pending = {(name, STEPS.index("received")) for name in self._withheld}
            self._withheld.clear()
        for number, step in enumerate(STEPS):
            with self._context.warn_on_error(f"Events of {step} mail may be missing"):
                for name in self._new_files[step].candidates():
                    if not (journal.has_step(step, name) or (step == "received" and name in self._withheld)):
                        pending.add((name, number))
        for name, number in sorted(pending):
            self._report_step(journal, reporter, STEPS[number], name)
        self._report_notices(journal, reporter)
        journal.save()

    def _start(self) -> Journal | None:
        """None while there is no mailbox and no notice, so that merely watching creates no folder."""
        workspace = self._context.workspace
        if not workspace.exists() and not self._notice_feed.notices():
            return None
        with self._context.warn_on_error("The mailbox is incomplete"):
            workspace.create()
        for new_files in self._new_files.values():
            self._cleanup.enter_context(new_files.watching())
        self._journal = Journal(self._context, self._journal_path, self._since)
        self._cleanup.callback(self._journal.save)
        return self._journal

    def _report_step(self, journal: Journal, reporter: Reporter, step: str, name: str) -> None:
        folder = self._new_files[step].folder
        path = os.path.join(folder, name)
        is_history = step != "received" and 0 < caches.change_stamp_or_zero(path) < journal.since
        if is_history or (self._context.settings.from_hook and self._links_outside(path)):
            journal.add_step(step, name)
            return
        stored = storage.load(path, self._context.report_damage)
        if stored is None:  # Moved on, or still being written.
            return
        is_own = lookup.owner(self._context, folder, stored.message) == self._context.agent
        if is_own and not (step == "received" and is_expired(stored.message)):
            if (shown := decrypt_and_verify(self._context, stored)) is None:
                return
            # Mail can pass through the inbox unseen, and be renamed as it leaves.
            for taken in ("received", "read") if step == "read" else (step,):
                if journal.has_step(taken, stored.name):
                    continue
                if not reporter(MailEvent(taken, shown.message)) and step == "received":
                    self._withheld.add(name)
                    return
                self._note_preview(step, stored.message)
                journal.add_step(taken, stored.name)
                journal.save()
        journal.add_step(step, name)

    def _note_preview(self, step: str, message: Message) -> None:
        """So that the agent is told if it is retracted."""
        if step == "received":
            with self._context.ignoring_errors():
                note_preview(self._context, mail_key(message.id))
        elif step == "read":
            forget_preview(self._context, mail_key(message.id))

    def _links_outside(self, path: str) -> bool:
        inside = os.path.join(self._context.workspace.holder, "")
        return os.path.islink(path) and not os.path.realpath(path).startswith(inside)

    def _report_notices(self, journal: Journal, reporter: Reporter) -> None:
        notices = self._notice_feed.notices()
        for notice in [] if notices is None else journal.news(notices):
            if reporter(notice):
                journal.add_notice(notice)
                journal.save()


class _NewFiles:
    """New files in a folder. File events name them at once; a listing finds those that had no event."""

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
        if self._overflowed or (stamp != self._listed_stamp and not self._listing.seconds_to_rest()):
            self._overflowed = False
            is_settled = caches.is_settled(stamp)
            with self._listing.working(), suppress(FileNotFoundError), os.scandir(self.folder) as entries:
                yield from (entry.name for entry in entries if is_message_name(entry.name))
            self._listed_stamp = stamp if is_settled else None

    def _on_file(self, name: str | None) -> None:
        if name and is_message_name(name):
            if len(self._named) < _MOST_NAMES_QUEUED:
                self._named.append(name)
            else:
                self._overflowed = True
        self._wake()
