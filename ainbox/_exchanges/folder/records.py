"""The records of a folder exchange: one JSON file each, swapped under a lock."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from urllib.parse import unquote

from ainbox._core.exchange.interface import MAX_RECORD, Exchange, Record, record_bytes
from ainbox._core.message.names import safe_name
from ainbox._core.system import caches, files

from .shared_root import SharedRoot

_LOCKS = 64


class FolderRecords(Exchange):
    root: SharedRoot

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
        return [unquote(name.removesuffix(".json")) for name in names]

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
    def holding(self, record: Record) -> Iterator[bool]:
        """Whether the record is as it was read. It cannot change while the block runs."""
        with self.root.reaching(), self._lock(record.place):
            yield _still_is(record.place, record)

    def on_records(self, collection: str, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self.root.watching(self.root.folder("records", collection), wake)

    def _path(self, collection: str, key: str) -> str:
        return self.root.folder("records", collection, f"{safe_name(key)}.json")

    def _lock(self, path: str) -> AbstractContextManager[None]:
        # By the file's name alone, since agents may reach the root by different paths.
        return self.root.lock(f"record-{caches.checksum(os.path.basename(path)) % _LOCKS:02x}")


def _is_record_name(name: str) -> bool:
    return name.endswith(".json") and not name.startswith(".")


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
        if (files.may_pass(error) and not among_others) or not os.path.lexists(path):
            raise
        data = b""
    try:
        stored = json.loads(data)
        if isinstance(stored["value"], dict) and os.path.basename(path) == f"{safe_name(stored['key'])}.json":
            return Record(stored["key"], stored["value"], path, data)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    if key is None:
        key = unquote(os.path.basename(path).removesuffix(".json"))
    return Record(key, None, path, data)
