"""The mail that the person may see: their own, and that in the team's workspaces on this machine.

Anyone who can write to the exchange can name a folder there, so a workspace counts only if this user has
used it, and no link is followed out of it.
"""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterator
from itertools import islice, repeat
from typing import NamedTuple

from ainbox._core.config import trust
from ainbox._core.context import Context
from ainbox._core.exchange import presence
from ainbox._core.mail import decrypt, threads
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.model import Message, is_expired, thread_of
from ainbox._core.message.storage import Stored

from .mail_sources import Folder, MailSource, Uncollected

# Of the copies of a message, the first in this order says how far it has come.
_STATES = {"archive": "read", "inbox": "unread", "exchange": "unread", "sent": "sent", "outbox": "queued"}
_MOST_SCANNED = 3000
_MOST_UNREAD = 1000


class Copy(NamedTuple):
    message: Message
    state: str
    is_for_me: bool
    """Unread, and where the person can mark it as read."""


class TeamMail:
    def __init__(self, context: Context) -> None:
        self.sources: list[MailSource] = []
        self._context = context
        self._uncollected = Uncollected(context)
        self._folders: dict[str, list[Folder]] = {}

    def refresh(self) -> None:
        self._folders = {path: self._folders.get(path) or self._open(path) for path in self._workspaces()}
        sources: list[MailSource] = [
            self._uncollected,
            *(one for some in self._folders.values() for one in some),
        ]
        # In the order that mail moves, so that a message on its way is seen in one of them.
        moves = ("outbox", "sent", "exchange", "inbox", "archive")
        for source in sorted(sources, key=lambda source: moves.index(source.kind)):
            source.refresh()
        self.sources = sorted(sources, key=lambda source: list(_STATES).index(source.kind))

    def recent_threads(self) -> Iterator[str]:
        """The latest to have had a message first."""
        newest = heapq.merge(
            *(zip(reversed(source.names), repeat(source)) for source in self.sources),
            key=lambda pair: pair[0],
            reverse=True,
        )
        seen: set[str | None] = {None}
        for name, source in islice(newest, _MOST_SCANNED):
            if (thread := source.thread_of(name)) not in seen and thread:
                seen.add(thread)
                yield thread

    def unread(self) -> list[Message]:
        """The person's, newest first."""
        found = {
            copy.message.id: copy.message
            for source in self.sources
            if source.is_own and _STATES[source.kind] == "unread"
            for name in source.names[-_MOST_UNREAD:]
            if (header := source.load(name, header_only=True))
            and header.message.to == self._context.agent
            and (copy := self.copy(source, name))
        }
        return sorted(found.values(), key=lambda message: (message.sent_at, message.id), reverse=True)

    def places(self, thread: str) -> list[tuple[str, list[MailSource]]]:
        """The name of each message in the thread, oldest first, and the sources that have it."""
        found: dict[str, list[MailSource]] = {}
        for source in self.sources:
            for name in source.in_thread(thread):
                found.setdefault(name, []).append(source)
        return sorted(found.items(), key=lambda item: item[0])

    def first_copy(self, name: str, sources: list[MailSource]) -> Copy | None:
        return next(filter(None, (self.copy(source, name) for source in sources)), None)

    def thread(self, thread: str, limit: int) -> list[Copy]:
        """Its last messages, in order."""
        copies = (self.first_copy(*place) for place in self.places(thread)[-limit:])
        by_id = {copy.message.id: copy for copy in copies if copy and thread_of(copy.message) == thread}
        ordered = threads.in_order({id: copy.message for id, copy in by_id.items()})
        return [by_id[message.id] for message in ordered]

    def message(self, thread: str, id: str) -> Copy | None:
        named = (place for place in self.places(thread) if id in place[0])
        copies = filter(None, (self.first_copy(*place) for place in named))
        return next((copy for copy in copies if copy.message.id == id), None)

    def copy(self, source: MailSource, name: str) -> Copy | None:
        """Verified and decrypted as by the person's `read`, but a refused message is not moved."""
        context, stored = self._context, source.load(name)
        if stored is None or self._is_withheld(source, stored):
            return None
        if (shown := decrypt.decrypt_and_verify(context, stored._replace(place=""))) is None:
            return None
        state = _STATES[source.kind]
        if state == "sent" and is_expired(stored.message):
            state = "expired"
        return Copy(
            shown.message, state, state == "unread" and source.is_own and stored.message.to == context.agent
        )

    def _is_withheld(self, source: MailSource, stored: Stored) -> bool:
        context, message = self._context, stored.message
        if source.kind not in ("archive", "sent") and is_expired(message):
            return True
        is_own_letter = source.kind in ("outbox", "sent") and message.sender == context.agent
        if not context.requires_signed or source.kind == "archive" or is_own_letter:
            return False
        return decrypt.is_refused(context, message, decrypt.verdict_on(context, message))

    def _workspaces(self) -> list[str]:
        named = {
            place.workspace
            for record in presence.of_all(self._context).values()
            for place in record.places
            if place.is_local
        }
        used = [p for p in sorted(named) if p in self._folders or trust.settings_of(p) is not None]
        return list(dict.fromkeys([self._context.workspace.holder, *used]))

    def _open(self, path: str) -> list[Folder]:
        workspace = Workspace(path)
        return [
            Folder(self._context, folder)
            for folder in (workspace.inbox, workspace.archive, workspace.outbox, workspace.sent)
            if path == self._context.workspace.holder
            or os.path.realpath(folder).startswith(os.path.join(path, ""))
        ]
