"""The shared root of a folder exchange: its places, its locks, and what a refusal there means."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from ainbox._core.errors import UnreachableError, describe, storage_error
from ainbox._core.system import file_events, files, locks

_OUT_OF_REACH = {
    getattr(errno, name, None)
    for name in ("EACCES", "EPERM", "EROFS", "ENOENT", "ENOTDIR", "EEXIST", "ESTALE", "ENOTCONN", "EHOSTDOWN")
}


class SharedRoot:
    def __init__(self, path: str) -> None:
        self.path = path

    def folder(self, *parts: str) -> str:
        return os.path.join(self.path, "shared", *parts)

    @property
    def sharing(self) -> files.Sharing | None:
        return files.sharing_of(self.path)

    def lock(self, name: str, *, patience: float = locks.PATIENCE_SECONDS) -> AbstractContextManager[None]:
        return locks.locked(self.folder("locks", f"{name}.lock"), patience=patience, sharing=self.sharing)

    def watching(self, folder: str, wake: Callable[[], None]) -> AbstractContextManager[None]:
        with suppress(OSError):
            files.make_folder(folder, self.sharing)
        return file_events.watching(folder, wake)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _OUT_OF_REACH:
                raise storage_error(error) from error
            raise UnreachableError(
                f"Cannot use the exchange at {describe(error)}",
                f"Allow writing to {self.path}, or set MAILBOX_SHARED to a folder that all agents can write.",
            ) from error
