"""A folder with one subfolder for each installed version of the program, or of the set of plugins.

A new version is built under a temporary name, and renamed when it is complete. A version that is in use is
never removed. Nor is the one that was just replaced: a process may be starting in it, without its lock yet.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager

from ainbox._core.system import files, locks

from . import in_use

_LOCK_SECONDS = 300.0
_OURS = re.compile(r"(partial-)?[0-9a-f]{16}")


class Generations:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def lock(self) -> AbstractContextManager[None]:
        """Hold it around `adding`, the switch and `prune`."""
        return locks.locked(os.path.join(self.folder, "lock"), patience=_LOCK_SECONDS)

    def names(self) -> list[str]:
        return sorted(filter(_OURS.fullmatch, files.list_folder(self.folder)))

    @contextmanager
    def adding(self, name: str) -> Iterator[str]:
        """Yields a folder to fill, which takes `name`, 16 hex digits, once all of it is on disk."""
        partial = self._partial_path()
        os.mkdir(partial)
        try:
            yield partial
            files.replace(os.path.join(partial, in_use.MARKER), b"", durable=False)
            _fsync_tree(partial)
            os.rename(partial, os.path.join(self.folder, name))
            files.sync_folder(self.folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def prune(self, keep: Collection[str]) -> None:
        for name in self.names():
            aside = self._partial_path()
            if name not in keep and in_use.rename_if_unused(os.path.join(self.folder, name), aside):
                shutil.rmtree(aside, ignore_errors=True)

    def remove_all(self) -> None:
        in_use.release_all()
        shutil.rmtree(self.folder)

    def _partial_path(self) -> str:
        return os.path.join(self.folder, f"partial-{new_name()}")


def new_name() -> str:
    return os.urandom(8).hex()


def _fsync_tree(top: str) -> None:
    for folder, _, names in os.walk(top):
        for name in names:
            with open(os.path.join(folder, name), "r+b") as stream:
                os.fsync(stream.fileno())
        files.sync_folder(folder)
