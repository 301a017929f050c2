"""What a feature gives to `search`, in a form that names no feature."""

from __future__ import annotations

from abc import ABC, abstractmethod
from datetime import datetime
from typing import NamedTuple


class Document(NamedTuple):
    id: str
    sender: str
    recipient: str
    subject: str
    body: str
    at: datetime
    correlation_id: str | None
    place: str
    """The file that holds it."""
    signature: str | None = None
    encrypted: bool = False
    run: str | None = None

    @property
    def thread(self) -> str:
        return self.correlation_id or self.id


class Source(ABC):
    """Documents under printable names. A name comes back from a cache, so it is never trusted as a path."""

    key: str
    """Tells it from other sources, for as long as its names mean the same."""
    folder: str
    """What `--folder` calls it."""

    @abstractmethod
    def stamp(self) -> int | None:
        """A number that changes when `names` does, or None if there is no telling."""

    @abstractmethod
    def names(self) -> list[str]: ...

    def version(self, name: str) -> int | None:
        """A number that changes when the document does, or None if there is no telling."""
        return 0

    @abstractmethod
    def load(self, name: str) -> Document | None:
        """None if it is gone, damaged, or not this agent's to see."""

    def close(self) -> None:  # noqa: B027 - most hold nothing
        """Called when the search is over."""
