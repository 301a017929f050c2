"""The mirror of a folder exchange: `shared/<collection>/<key>/<name>.json`, as AInbox 0.2 keeps ballots."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from ainbox._core.errors import Malformed
from ainbox._core.exchange.interface import Exchange, Mirror, MirrorFile, Record
from ainbox._core.message import ids
from ainbox._core.message.names import safe_name
from ainbox._core.system import caches, clock, files, text

from .shared_root import SharedRoot

_ENDING = ".json"
_MAX_FILE = 16 * 1024 * 1024
_CACHE_KIND = "newcomers-1"


class FolderMirror(Mirror):
    def __init__(
        self,
        exchange: Exchange,
        root: SharedRoot,
        holding: Callable[[Record], AbstractContextManager[bool]],
        cache_folder: Callable[[], str],
    ) -> None:
        self._exchange = exchange
        self._root = root
        self._holding = holding
        self._cache_folder = cache_folder

    def keys(self, collection: str) -> list[str]:
        with self._root.reaching():
            return list(filter(ids.is_id, files.list_folder(self._root.folder(collection))))

    def newcomers(self, collection: str) -> list[str]:
        folder = self._root.folder(collection)
        with self._root.reaching():
            if not (stamp := caches.change_stamp(folder)):
                return []
            cache = os.path.join(self._cache_folder(), f"mirror-{caches.short_name(folder)}")
            cached = caches.load(cache, _CACHE_KIND)
            is_cache_current = bool(cached) and cached[:2] == [folder, stamp]
            is_settled = caches.is_settled(stamp)
            suspects = cached[2] if is_cache_current else self._keys_without_record(collection)
        found = [key for key in suspects if not self._exchange.get(collection, key)]
        if is_settled and not (is_cache_current and found == suspects):
            caches.save(cache, _CACHE_KIND, [folder, stamp, found])
        return found

    def read(self, collection: str, key: str) -> dict[str, MirrorFile]:
        with self._root.reaching():
            found = {name: _read(path) for name, path in self._files(collection, key).items()}
        return {name: file for name, file in found.items() if file}

    def write(self, collection: str, record: Record, values: Mapping[str, dict[str, Any]]) -> bool:
        folder = self._folder(collection, record.key)
        if any(os.path.basename(name) != name for name in values):
            raise ValueError(f"not all are file names: {list(values)}")
        with self._holding(record) as is_current:
            for name, value in values.items() if is_current else ():
                data = json.dumps(value, indent=2).encode() + b"\n"
                files.replace(os.path.join(folder, name + _ENDING), data, self._root.sharing)
        return is_current

    def watch_paths(self, collection: str, keys: Iterable[str]) -> list[str]:
        paths = [self._root.folder(collection)]
        with self._root.reaching():
            for key in keys:
                paths += [self._folder(collection, key), *self._files(collection, key).values()]
        return paths

    def _folder(self, collection: str, key: str) -> str:
        if not ids.is_id(key):
            raise ValueError(f"{key!r} is no id")
        return self._root.folder(collection, key)

    def _files(self, collection: str, key: str) -> dict[str, str]:
        folder = self._folder(collection, key)
        try:
            names = files.list_folder(folder)
        except NotADirectoryError:
            return {}
        except PermissionError:
            if not os.path.isdir(folder):
                raise
            return {"": folder}  # It reads as one damaged file, and stops no other folder.
        return {
            name.removesuffix(_ENDING): os.path.join(folder, name)
            for name in sorted(names)
            if name.endswith(_ENDING) and not name.startswith("._")  # macOS keeps attributes in those.
        }

    def _keys_without_record(self, collection: str) -> list[str]:
        recorded = set(files.list_folder(self._root.folder("records", collection)))
        return sorted(
            key
            for key in files.list_folder(self._root.folder(collection))
            if key + _ENDING not in recorded and ids.is_id(key) and safe_name(key) + _ENDING not in recorded
        )


def _read(path: str) -> MirrorFile | None:
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return None
    data, value = b"", None
    try:
        with files.open_regular(path) as stream:
            status = os.fstat(stream.fileno())
            data = stream.read(min(status.st_size, _MAX_FILE))
        value = json.loads(text.decode(data))
    except OSError as error:
        if files.is_transient(error):
            raise
    except (ValueError, RecursionError, Malformed):
        pass
    return MirrorFile(
        value if isinstance(value, dict) else None,
        path,
        clock.from_epoch(max(0, status.st_mtime)),
        f"{status.st_mtime_ns:x}-{zlib.crc32(data):08x}",
    )
