"""Putting several files into the outbox, all or none.

They are written into a hidden folder there, and renaming that folder is the commit. Each file then
leaves it by a rename too, so whoever finishes the work after a crash cannot repeat one. The caller
of everything here holds the outbox lock.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from ainbox._core.errors import queued_despite
from ainbox._core.message import storage
from ainbox._core.system import files
from ainbox._core.workspace import Workspace

_STAGING = ".dispatch-staging"
_COMMITTED = ".dispatch-committed"


def keys_folder(workspace: Workspace) -> str:
    return os.path.join(workspace.state, "send-keys")


class _Writer:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._pending: dict[str, bytes] = {}
        self._size = 0

    def add(self, name: str, data: bytes) -> None:
        self._pending[name] = data
        self._size += len(data)
        if len(self._pending) >= storage.BATCH_MESSAGES or self._size >= storage.BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        with files.staged_all(self._folder, list(self._pending.values())) as temporaries:
            for name, temporary in zip(self._pending, temporaries, strict=True):
                os.rename(temporary, os.path.join(self._folder, name))
        self._pending, self._size = {}, 0


@contextmanager
def dispatching(workspace: Workspace) -> Iterator[Callable[[str, bytes], None]]:
    """Yields a function that takes the name and content of a message, or of a send key's record."""
    finish_interrupted(workspace)
    staging = os.path.join(workspace.outbox, _STAGING)
    os.mkdir(staging)

    writer = _Writer(staging)
    try:
        yield writer.add
        writer.flush()
        files.sync_folder(staging)
    except BaseException:
        with suppress(OSError):
            _discard(staging)
        raise
    os.rename(staging, os.path.join(workspace.outbox, _COMMITTED))
    try:
        files.sync_folder(workspace.outbox)
        _release(workspace)
    except OSError as error:
        raise queued_despite(error) from error


def finish_interrupted(workspace: Workspace) -> None:
    if _is_folder(staging := os.path.join(workspace.outbox, _STAGING)):
        _discard(staging)
    if _is_folder(os.path.join(workspace.outbox, _COMMITTED)):
        _release(workspace)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _release(workspace: Workspace) -> None:
    committed = os.path.join(workspace.outbox, _COMMITTED)
    names = sorted(os.listdir(committed))
    _move(committed, filter(storage.is_message_name, names), workspace.outbox)
    if records := [name for name in names if name.endswith(".json")]:
        files.make_folder(keys_folder(workspace))
        _move(committed, records, keys_folder(workspace))
    _discard(committed)


def _move(source: str, names: Iterable[str], target: str) -> None:
    for name in names:
        os.replace(os.path.join(source, name), os.path.join(target, name))
    files.sync_folder(target)


def _discard(folder: str) -> None:
    for name in os.listdir(folder):
        os.unlink(os.path.join(folder, name))
    os.rmdir(folder)
