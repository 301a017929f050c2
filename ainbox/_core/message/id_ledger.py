"""From an id to its file name without listing the archive.

It is a cache of names only: a name may be stale, or missing if another program stored the file.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ainbox._core.system import caches, files

from . import ids

_SHARDS = 64


class IdLedger:
    def __init__(self, folder: str, indexed_folders: Sequence[str]) -> None:
        self._folder = folder
        self._indexed_folders = indexed_folders
        self._built_marker = os.path.join(folder, "built")

    def names_of(self, message_id: str) -> list[str]:
        try:
            if not os.path.exists(self._built_marker):
                self._build()
            shard = files.read_bytes(self._shard(message_id)) or b""
        except OSError:
            return []
        ending = f"_{message_id}.md".encode()
        if ending not in shard:
            return []
        names = {line.decode("ascii", "replace") for line in shard.split() if line.endswith(ending)}
        return sorted(name for name in names if os.path.basename(name) == name)

    def add(self, names: Iterable[str]) -> None:
        with suppress(OSError):
            self._append(names)

    def _append(self, names: Iterable[str]) -> None:
        shards: dict[str, list[str]] = {}
        for name in names:
            if name.isascii() and (message_id := ids.id_in(name)):
                shards.setdefault(self._shard(message_id), []).append(f"{name}\n")
        for path, lines in shards.items():
            with open(files.open_creating(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "wb") as stream:
                stream.write("".join(lines).encode())

    def _build(self) -> None:
        for folder in self._indexed_folders:
            self._append(files.list_folder(folder))
        files.replace(self._built_marker, b"", durable=False)

    def _shard(self, message_id: str) -> str:
        return os.path.join(self._folder, f"{caches.checksum(message_id) % _SHARDS:02x}")
