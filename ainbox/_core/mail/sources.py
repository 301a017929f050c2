"""The places where mail is stored, read without moving or marking anything."""

from __future__ import annotations

import os

from ainbox._core.context import Context
from ainbox._core.mail.retractions import withdraws
from ainbox._core.mail.routing import OwnMail
from ainbox._core.message import ids, storage
from ainbox._core.message.index import FolderIndex
from ainbox._core.message.model import file_name, is_expired, is_retraction, thread_of
from ainbox._core.message.storage import Stored, ignore_damage
from ainbox._core.system import caches, files

_MOST_UNCOLLECTED = 200


class Folder:
    """One folder of a workspace. Its owner's commands report the damaged files."""

    def __init__(self, context: Context, path: str, project: str, kind: str = "") -> None:
        self.key = self._path = path
        self.kind = kind or os.path.basename(path)
        self.project = project
        """As in the routes of mail. Empty if it holds mail of any project."""
        self.is_own = os.path.dirname(path) == context.workspace.mailbox
        self.stamp: int | None = None
        """The folder's timestamp, or None while that is too new to show a further change."""
        self.names: list[str] = []
        """Oldest first."""
        self._context = context
        self._index: FolderIndex | None = None
        self._by_id: dict[str | None, str] | None = None

    def refresh(self) -> None:
        try:
            stamp = caches.change_stamp(self._path)
            if stamp == self.stamp:
                return
            self.stamp = stamp if caches.is_settled(stamp) else None
            self.names = sorted(filter(storage.is_message_name, files.list_folder(self._path)))
        except OSError:
            self.stamp, self.names = None, []
        self._index = self._by_id = None

    @property
    def is_indexed(self) -> bool:
        return self._index is not None or not self.names

    def in_thread(self, thread: str) -> list[str]:
        """The first call may have to read every header, so only opening a thread needs it."""
        if not self.is_indexed:
            cache = os.path.join(self._context.shared_cache(), f"threads-{caches.short_name(self._path)}")
            try:
                self._index = FolderIndex(self._path, cache, thread_of, ignore_damage)
            except OSError:
                self.stamp, self.names = None, []
        return self._index.names(thread) if self._index else []

    def name_of(self, id: str) -> str | None:
        if self._by_id is None:
            self._by_id = {ids.id_in(name): name for name in self.names}
        return self._by_id.get(id)

    def load(self, name: str, *, header_only: bool = False) -> Stored | None:
        path = os.path.join(self._path, name)
        if os.path.basename(name) != name or os.path.islink(path):
            return None
        return storage.load(path, ignore_damage, header_only=header_only)


class Uncollected:
    """The person's mail in the exchange. It is claimed and given back, since a pull would move it here."""

    key = kind = "exchange"
    project = ""
    is_own = is_indexed = True
    stamp = None

    def __init__(self, context: Context) -> None:
        self._context = context
        self._held: dict[str, Stored] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self._held.keys() - self._retracted())

    def _retracted(self) -> set[str]:
        """The names of retractions and their originals, which a pull would drop together."""
        return {
            one
            for name, retraction in self._held.items()
            if is_retraction(retraction.message)
            for other, original in self._held.items()
            if withdraws(self._context, retraction.message, original.message)
            for one in (name, other)
        }

    def refresh(self) -> None:
        exchange, agent = self._context.exchange, self._context.agent
        waiting, _ = exchange.backlogs().get(agent, (0, None))
        self._held = {
            name: stored
            for name, stored in self._held.items()
            if waiting and not is_expired(stored.message) and exchange.holds(stored.message)
        }
        if len(self._held) >= min(waiting, _MOST_UNCOLLECTED):
            return
        own = OwnMail(self._context)
        for claiming in exchange.claims(agent, own):
            with claiming as claim:
                self._held |= {
                    file_name(parcel.message): parcel
                    for parcel in claim.parcels
                    if own.includes(parcel.message._route)
                }
            if len(self._held) >= _MOST_UNCOLLECTED:
                return

    def in_thread(self, thread: str) -> list[str]:
        return [name for name in self.names if thread_of(self._held[name].message) == thread]

    def name_of(self, id: str) -> str | None:
        return next((name for name in self.names if ids.id_in(name) == id), None)

    def load(self, name: str, *, header_only: bool = False) -> Stored | None:
        return self._held.get(name)


MailSource = Folder | Uncollected
