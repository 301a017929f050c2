"""The exchange as a folder.

`shared/outbox` is the queue, just as AInbox 0.2 keeps it. A record is one JSON file, swapped under a lock.
"""

from __future__ import annotations

import errno
import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from ainbox._core.exchange.interface import (
    MAX_RECORD,
    Backlog,
    Claim,
    Exchange,
    ExchangeRequest,
    Mirror,
    Record,
    Selector,
    record_bytes,
)
from ainbox._core.message import storage
from ainbox._core.message.index import FolderIndex
from ainbox._core.message.model import Message, Route, file_name, is_expired
from ainbox._core.message.names import safe_name
from ainbox._core.message.storage import Stored
from ainbox._core.system import caches, files, locks

from .mirror import FolderMirror
from .shared_root import SharedRoot

_LOCKS = 64


class FolderExchange(Exchange):
    def __init__(self, request: ExchangeRequest) -> None:
        self.location = request.location
        self.root = SharedRoot(request.location)
        self._queue = self.root.folder("outbox")
        self._request = request
        self._index: FolderIndex | None = None

    @property
    def mirror(self) -> Mirror:
        return FolderMirror(self, self.root, self._holding, self._request.cache_folder)

    def check_writable(self) -> None:
        with self.root.reaching(), files.staged(self._queue, b"", self.root.sharing, durable=False):
            pass

    def publish(self, messages: Sequence[Message]) -> list[Message]:
        with self.root.reaching():
            return storage.store_all(self._queue, messages, self.root.sharing)

    def backlogs(self) -> dict[str, Backlog]:
        found: dict[str, Backlog] = {}
        for group, backlog in self._current_index().backlogs().items():
            recipient, _ = _parts_of(group)
            size, oldest = found.get(recipient, (0, None))
            found[recipient] = Backlog(
                size + backlog.size, min(filter(None, (oldest, backlog.oldest)), default=None)
            )
        return found

    def holds(self, message: Message) -> bool:
        with self.root.reaching():
            return caches.change_stamp(os.path.join(self._queue, file_name(message))) != 0

    def claims(
        self, recipient: str, selector: Selector | None = None
    ) -> Iterator[AbstractContextManager[Claim]]:
        index = self._current_index()
        start = f"{recipient}\n"
        groups = [group for group in index.groups() if group.startswith(start)]
        if selector:
            groups = [
                one for one in groups if selector.share_of(_parts_of(one)[1], index.oldest(one)) != "other"
            ]
        names = deque(index.in_order(name for group in groups for name in index.names(group)))
        while names:
            yield self._claim(index, recipient, names, expired_only=False)

    def expired_claims(self) -> Iterator[AbstractContextManager[Claim]]:
        index = self._current_index()
        for group, expired in index.expired().items():
            names = deque(sorted(expired))
            while names:
                yield self._claim(index, _parts_of(group)[0], names, expired_only=True)

    def forget_recipient(self, recipient: str) -> None:
        with self.root.reaching():
            files.remove(self.root.folder("locks", f"{_claim_lock(recipient)}.lock"))

    def watch_paths(self, collections: Iterable[str]) -> list[str]:
        return [self._queue, *(self.root.folder("records", collection) for collection in collections)]

    def on_mail(self, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self.root.watching(self._queue, wake)

    def collections(self) -> list[str]:
        with self.root.reaching():
            names = files.list_folder(self.root.folder("records"))
        return sorted(name for name in names if os.path.isdir(self.root.folder("records", name)))

    def get(self, collection: str, key: str) -> Record | None:
        with self.root.reaching():
            return _read(self._path(collection, key), key)

    def records(self, collection: str) -> list[Record]:
        folder = self.root.folder("records", collection)
        with self.root.reaching():
            names = files.list_folder(folder)
            files.clear_abandoned(folder, names)
            paths = (os.path.join(folder, name) for name in sorted(names) if _is_record_name(name))
            found = (_read(path, among_others=True) for path in paths)
            return [record for record in found if record]

    def keys(self, collection: str) -> list[str]:
        with self.root.reaching():
            names = list(filter(_is_record_name, files.list_folder(self.root.folder("records", collection))))
        if any("~" in name for name in names):  # A long key is shortened, and only its record has it whole.
            return super().keys(collection)
        return list(map(_key_in, names))

    def put(
        self,
        collection: str,
        key: str,
        value: dict[str, Any],
        *,
        replacing: Record | None,
        durable: bool = True,
    ) -> bool:
        path = self._path(collection, key)
        data = record_bytes(key, value, indented=durable)
        with self.root.reaching(), self._lock(path):
            if not _still_is(path, replacing):
                return False
            files.replace(path, data, self.root.sharing, durable=durable)
        return True

    def delete(self, collection: str, record: Record) -> bool:
        with self.root.reaching(), self._lock(record.place):
            if not _still_is(record.place, record):
                return False
            files.remove(record.place)
            files.sync_folder(os.path.dirname(record.place))
        return True

    @contextmanager
    def _holding(self, record: Record) -> Iterator[bool]:
        """Whether the record is as it was read. It cannot change while the block runs."""
        with self.root.reaching(), self._lock(record.place):
            yield _still_is(record.place, record)

    def on_records(self, collection: str, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self.root.watching(self.root.folder("records", collection), wake)

    def _current_index(self) -> FolderIndex:
        with self.root.reaching():
            if self._index is None:
                name = f"exchange-routes-{caches.short_name(self._queue)}"
                cache = os.path.join(self._request.cache_folder(), name)
                self._index = FolderIndex(self._queue, cache, _group_of, self._request.on_damage)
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
                stack.enter_context(self.root.lock(_claim_lock(recipient), patience=patience))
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
            files.map_in_threads(files.remove, [parcel.place for parcel in parcels])

    def _path(self, collection: str, key: str) -> str:
        return self.root.folder("records", collection, f"{safe_name(key)}.json")

    def _lock(self, path: str) -> AbstractContextManager[None]:
        # By the file's name alone, since agents may reach the root by different paths.
        return self.root.lock(f"record-{caches.checksum(os.path.basename(path)) % _LOCKS:02x}")


def _group_of(message: Message) -> str:
    """Mail in one group is for the same agents, so a namesake passes it over unread."""
    return "\n".join([message.to, *message._route])


def _parts_of(group: str) -> tuple[str, Route]:
    recipient, origin, destination = group.rsplit("\n", 2)
    return recipient, Route(origin, destination)


def _claim_lock(recipient: str) -> str:
    return f"claim-{caches.short_name(recipient)}"


def _is_record_name(name: str) -> bool:
    return name.endswith(".json") and not name.startswith(".")


def _key_in(record_name: str) -> str:
    from urllib.parse import unquote  # It takes milliseconds to load, and no common command gets here.

    return unquote(record_name.removesuffix(".json"))


def _still_is(path: str, expected: Record | None) -> bool:
    current = _read(path)
    return (current and current.version) == (expected and expected.version)


def _read(path: str, key: str | None = None, *, among_others: bool = False) -> Record | None:
    """A record's version is its bytes. One that is damaged can then still be replaced on purpose."""
    try:
        with files.open_regular(path) as stream:
            data = stream.read(min(os.fstat(stream.fileno()).st_size, MAX_RECORD))
    except FileNotFoundError:
        if not os.path.islink(path):
            return None
        data = b""
    except OSError as error:
        if (files.is_transient(error) and not among_others) or not os.path.lexists(path):
            raise
        data = b""
    try:
        stored = json.loads(data)
        if isinstance(stored["value"], dict) and os.path.basename(path) == f"{safe_name(stored['key'])}.json":
            return Record(stored["key"], stored["value"], path, data)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    if key is None:
        key = _key_in(os.path.basename(path))
    return Record(key, None, path, data)
