"""Folders in which an exchange keeps copies of records for AInbox 0.2, which also writes there."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, NamedTuple

from .interface import Record


class MirrorFile(NamedTuple):
    value: dict[str, Any] | None
    """None if the file holds no JSON object."""
    place: str
    changed_at: datetime
    version: str
    """Differs after every write."""


class Mirror(ABC):
    """One folder of JSON files for each record. Keys are ids, and file names go without their ending."""

    @abstractmethod
    def keys(self, collection: str) -> list[str]: ...

    @abstractmethod
    def newcomers(self, collection: str) -> list[str]:
        """The keys of folders that have never had a record. Cheap while no folder is added."""

    @abstractmethod
    def read(self, collection: str, key: str) -> dict[str, MirrorFile]: ...

    @abstractmethod
    def write(self, collection: str, record: Record, values: Mapping[str, dict[str, Any]]) -> bool:
        """Replace these files, in order. False, with nothing changed, if `record` is out of date."""

    @abstractmethod
    def telltales(self, collection: str, keys: Iterable[str]) -> list[str]:
        """Paths, one of whose timestamps moves when a folder is added, or one of `keys` is written to."""

    @abstractmethod
    def on_change(
        self, collection: str, key: str, wake: Callable[[], None]
    ) -> AbstractContextManager[object]:
        """Like `Exchange.on_records`, for the folder of `key`."""
