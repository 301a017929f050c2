"""The files that appear in one folder."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress

from ainbox._core.message.storage import is_message_name
from ainbox._core.system import caches, file_events

from .throttle import Throttle

_MOST_REMEMBERED = 2000


class Arrivals:
    """File events name them at once. Listing the folder finds older ones, and any without an event."""

    def __init__(self, folder: str, wake: Callable[[], None]) -> None:
        self.folder = folder
        self._wake = wake
        self._named: deque[str] = deque()
        self._overflowed = False
        self._listed_stamp: int | None = None
        self._listing = Throttle()

    def watching(self) -> AbstractContextManager[None]:
        return file_events.watching_names(self.folder, self._on_file)

    def candidates(self) -> Iterator[str]:
        """Names that may be new. The same one can come again."""
        for _ in range(len(self._named)):
            yield self._named.popleft()
        stamp = caches.change_stamp(self.folder)
        if self._overflowed or (stamp != self._listed_stamp and not self._listing.rest_left()):
            self._overflowed = False
            is_settled = caches.is_settled(stamp)
            with self._listing.working(), suppress(FileNotFoundError), os.scandir(self.folder) as entries:
                yield from (entry.name for entry in entries if is_message_name(entry.name))
            self._listed_stamp = stamp if is_settled else None

    def _on_file(self, name: str | None) -> None:
        if name and is_message_name(name):
            if len(self._named) < _MOST_REMEMBERED:
                self._named.append(name)
            else:
                self._overflowed = True
        self._wake()
