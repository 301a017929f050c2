"""The exchange as a folder: `shared/outbox` is the queue, just as AInbox 0.2 keeps it."""

from __future__ import annotations

import errno
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING

from ainbox._core.exchange.interface import Backlog, Claim, ExchangeRequest
from ainbox._core.message import storage
from ainbox._core.message.index import FolderIndex
from ainbox._core.message.model import Message, file_name, is_expired
from ainbox._core.message.storage import Stored
from ainbox._core.system import caches, files, locks

from .mirror import FolderMirror
from .records import FolderRecords
from .shared_root import SharedRoot

if TYPE_CHECKING:
    from ainbox._core.exchange.interface import Mirror


class FolderExchange(FolderRecords):
    def __init__(self, request: ExchangeRequest) -> None:
        self.location = request.location
        self.root = SharedRoot(request.location)
        self._queue = self.root.folder("outbox")
        self._request = request
        self._index: FolderIndex | None = None

    @property
    def mirror(self) -> Mirror:
        return FolderMirror(self, self._request.cache_folder)

    def check_writable(self) -> None:
        with self.root.reaching(), files.staged(self._queue, b"", self.root.sharing, durable=False):
            pass

    def publish(self, messages: Sequence[Message]) -> list[Message]:
        with self.root.reaching():
            return storage.store_all(self._queue, messages, self.root.sharing)

    def recipients(self) -> list[str]:
        return sorted(self._current_index().counts())

    def backlogs(self) -> dict[str, Backlog]:
        return self._current_index().backlogs()

    def holds(self, message: Message) -> bool:
        with self.root.reaching():
            return caches.change_stamp(os.path.join(self._queue, file_name(message))) != 0

    def claims(self, recipient: str) -> Iterator[AbstractContextManager[Claim]]:
        index = self._current_index()
        names = deque(index.names(recipient))
        while names:
            yield self._claim(index, recipient, names, expired_only=False)

    def expired_claims(self) -> Iterator[AbstractContextManager[Claim]]:
        index = self._current_index()
        for recipient, expired in index.expired().items():
            names = deque(sorted(expired))
            while names:
                yield self._claim(index, recipient, names, expired_only=True)

    def watch_paths(self, collections: Iterable[str]) -> list[str]:
        return [self._queue, *(self.root.folder("records", collection) for collection in collections)]

    def on_mail(self, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self.root.watching(self._queue, wake)

    def _current_index(self) -> FolderIndex:
        with self.root.reaching():
            if self._index is None:
                cache = os.path.join(
                    self._request.cache_folder(), f"exchange-{caches.short_name(self._queue)}"
                )
                self._index = FolderIndex(
                    self._queue, cache, lambda message: message.to, self._request.on_damage
                )
            else:
                self._index.refresh()
        return self._index

    @contextmanager
    def _claim(
        self, index: FolderIndex, recipient: str, names: deque[str], *, expired_only: bool
    ) -> Iterator[Claim]:
        """A claim is a lock on the recipient: no file moves, so a dead process leaves nothing to undo."""
        patience = 0 if expired_only else locks.PATIENCE_SECONDS
        with ExitStack() as stack:
            with self.root.reaching():
                stack.enter_context(
                    self.root.lock(f"claim-{caches.short_name(recipient)}", patience=patience)
                )
                if not os.access(self._queue, os.W_OK):
                    raise OSError(errno.EACCES, os.strerror(errno.EACCES), self._queue)
            parcels, edited = [], []
            for stored in storage.take_batch(self._queue, names, self._request.on_damage):
                expired = is_expired(stored.message)
                if stored.message.to == recipient and expired == expired_only:
                    parcels.append(stored)
                else:
                    edited.append(os.path.basename(stored.place))
            index.correct(edited)
            acknowledged: list[Stored] = []
            stack.callback(self._remove, acknowledged)
            yield Claim(parcels, acknowledged.append, len(parcels) + len(names))

    def _remove(self, parcels: list[Stored]) -> None:
        # Not synced: a file that a power cut brings back is a duplicate, which its workspace drops.
        with self.root.reaching():
            files.overlapped(files.remove, [parcel.place for parcel in parcels])
