"""Unread mail, and the ways out of the inbox: to the archive, or expired."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

from ainbox._core.config.allowlist import everyone
from ainbox._core.context import Context
from ainbox._core.errors import BusyError
from ainbox._core.exchange import presence, receipts
from ainbox._core.exchange.liveness import UnreadCount
from ainbox._core.message import format, ids, storage
from ainbox._core.message.model import Message, is_expired, is_marked
from ainbox._core.message.storage import ID_TAKEN, Stored
from ainbox._core.system import caches, clock, files
from ainbox._core.system.locks import PATIENCE_SECONDS

from . import encrypt, expiry
from .decrypt import decrypt_and_verify

Presenter = Callable[[Message], None]
_RECEIPTS_AT_ONCE = 256


class Inbox:
    """The inbox as it is when this is made."""

    def __init__(self, context: Context) -> None:
        context.check_protection()
        self._context = context
        self._workspace = context.workspace
        self._stamp = caches.change_stamp(context.workspace.inbox)
        self._index = context.workspace.inbox_by_recipient(context.report_damage)
        self._taken: set[str] = set()
        self._without_receipt: list[Message] = []
        self._receipts_at_once = 1
        self._report()

    def unread(self, *, newest_first: bool = False, thread: str | None = None) -> Iterator[Stored]:
        names = self.names(thread)
        return filter(None, map(self.load, reversed(names) if newest_first else names))

    def names(self, thread: str | None = None) -> list[str]:
        """The agent's files, oldest first; with `thread`, those that have that correlation id."""
        names = self._index.names(self._context.agent)
        if thread is None:
            return names
        index = self._workspace.by_correlation(self._workspace.inbox, self._context.report_damage)
        in_thread = set(index.names(thread))
        return [name for name in names if name in in_thread]

    def admitted_names(self, is_admitted: Callable[[str | None], bool]) -> list[str]:
        """For a caller that only counts most of them, and so never sees who wrote those."""
        if is_admitted is everyone:
            return self.names()
        index = self._workspace.inbox_by_author(self._context.report_damage)
        authors = (author for author in index.counts() if is_admitted(author or None))
        admitted = {name for author in authors for name in index.names(author)}
        return [name for name in self.names() if name in admitted]

    def load(self, name: str, *, header_only: bool = False) -> Stored | None:
        """The message in a file, if as it stands now it is unread mail that this agent may be shown."""
        stored = self._as_stored(name, header_only=header_only)
        if header_only and stored and (is_marked(stored.message) or self._context.requires_signed):
            stored = self._as_stored(name)  # Judging it, or setting it aside, takes the whole body.
        return decrypt_and_verify(self._context, stored)

    def _as_stored(self, name: str, *, header_only: bool = False) -> Stored | None:
        path = os.path.join(self._workspace.inbox, name)
        stored = storage.load(path, self._context.report_damage, header_only=header_only)
        if stored is None:
            return None
        if header_only and os.path.lexists(os.path.join(self._workspace.archive, stored.name)):
            return self._as_stored(name)  # Telling whether that is the same message takes the whole body.
        if stored.message.to != self._context.agent or is_expired(stored.message):
            self._index.correct([name])
            return None
        return None if self._is_archived(stored) else stored

    def counts(self) -> dict[str, int]:
        return self._index.counts()

    def take(self, stored: Stored, present: Presenter, *, patient: bool = False) -> Message | None:
        """Present a message, then archive it. None if another reader got there first."""
        with self.taking(stored, patient=patient) as message:
            if message:
                present(message)
        return message

    @contextmanager
    def taking(self, stored: Stored, *, patient: bool = False) -> Iterator[Message | None]:
        """The same, for a caller that presents it in the block.

        The archive's copy is written before and published after, so neither a full disk nor a
        reader that went away leaves a message archived but unseen.
        """
        name = os.path.basename(stored.place)
        with self.exclusive(name, patient=patient) as alone:
            current = self._as_stored(name) if alone else None
            shown = decrypt_and_verify(self._context, current)
            if current is None or shown is None:
                yield None
                return
            archived = replace(current.message, read_at=clock.now())
            message = replace(shown.message, read_at=archived.read_at)
            archive = self._workspace.archive
            with files.staged(archive, format.render(archived).encode()) as copy:
                yield message
                if not files.publish(copy, os.path.join(archive, current.name)):
                    self._context.report_damage(current.place, ID_TAKEN)
                    return
            files.sync_folder(archive)
            is_known = self._stamp == caches.change_stamp(self._workspace.inbox)
            files.remove(current.place)
            self._stamp = caches.change_stamp(self._workspace.inbox) if is_known else 0
        self._taken.add(name)
        self._without_receipt.append(replace(archived, body=""))
        if len(self._without_receipt) >= self._receipts_at_once:
            self._report()
        self._context.emit("read", [archived], with_receipt=False)

    @contextmanager
    def taking_many(self) -> Iterator[None]:
        self._receipts_at_once = _RECEIPTS_AT_ONCE
        try:
            yield
        finally:
            self._receipts_at_once = 1
            self._report()

    def _report(self) -> None:
        """The receipts that are due, and how much is unread. The stamp says when that count held."""
        read, self._without_receipt = self._without_receipt, []
        if read:  # Deferred like the receipts of their arrival, which must come first in the log.
            self._context.defer(partial(self._note_read, read))
        size, oldest = self._index.backlogs().get(self._context.agent, (0, None))
        if self._taken:
            size = max(0, size - len(self._taken))
            left = (name for name in self.names() if name not in self._taken)
            oldest = next(map(ids.time_in, left), None)
        stamp = 0 if self._index.next_expiry() else self._stamp
        count = UnreadCount(size=size, oldest=int(oldest.timestamp()) if oldest else 0, stamp=stamp)
        presence.note_unread(self._context, count if self._stamp or size else None)

    def _note_read(self, read: list[Message]) -> None:
        with self._context.ignoring_errors():
            receipts.note(self._context.exchange, "read", read)

    def expire(self) -> None:
        """An exchange that cannot take the notice leaves the message here, unlisted, for a later command."""
        with self._context.warn_on_error("Expired mail was left in the inbox"), suppress(BusyError):
            for names in self._index.expired().values():
                for name in names:
                    self._expire(name)
                self._index.correct(names)

    def _expire(self, name: str) -> None:
        with self.exclusive(name, patient=False) as alone:
            path = os.path.join(self._workspace.inbox, name)
            stored = storage.load(path, self._context.report_damage) if alone else None
            if not (stored and is_expired(stored.message)) or self._is_archived(stored):
                return
            quoted = encrypt.quotable(self._context, stored)
            if not (quoted and expiry.publish_notices(self._context, [quoted])):
                return
            files.remove(path)
        self._context.emit("expired", [stored.message])

    def _is_archived(self, stored: Stored) -> bool:
        """A reader that was killed between its last two steps leaves a message in both folders."""
        archived = os.path.join(self._workspace.archive, stored.name)
        if not os.path.lexists(archived):
            return False
        if storage.holds_other_message(archived, stored.message):
            self._context.report_damage(stored.place, f"{ID_TAKEN} ({archived})")
        else:
            with suppress(OSError):
                files.sync_folder(self._workspace.archive)
                files.remove(stored.place)
        return True

    @contextmanager
    def exclusive(self, name: str, *, patient: bool) -> Iterator[bool]:
        lock = f"read-{caches.short_name(name)}"
        self._workspace.create()
        with ExitStack() as stack:
            try:
                stack.enter_context(self._workspace.lock(lock, patience=PATIENCE_SECONDS if patient else 0))
            except BusyError:
                if patient:
                    raise
                alone = False
            else:
                alone = True
            yield alone
        # With the message gone, it no longer matters that two processes could then hold this lock.
        if not os.path.lexists(os.path.join(self._workspace.inbox, name)):
            with suppress(OSError):
                os.unlink(self._workspace.lock_path(lock))
