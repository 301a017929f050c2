"""The one thing that agents share: a queue of mail, small records, and word of a change.

`tests/exchanges/test_exchange.py` holds every implementation to this. A place that cannot be reached or
written raises `UnreachableError`.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.model import Message, Route
from ainbox._core.message.storage import DamageReport, Stored

MAX_RECORD = 16 * 1024 * 1024
_LONGEST_INDENTED = 4096


class ExchangeRequest(NamedTuple):
    location: str
    """An absolute folder, or a URL without its login."""
    cache_folder: Callable[[], str]
    on_damage: DamageReport
    login: str = ""
    """What stood before the `@` of the URL. It is a secret."""
    from_project: bool = False
    """A project's config gave the location, so it may be a stranger's choice and gets no credentials."""


class Claim(NamedTuple):
    """Messages that nobody else can take for now. Those not acknowledged come free again."""

    parcels: list[Stored]
    acknowledge: Callable[[Stored], None]
    total: int | None = None
    """How many messages this claim and the following ones hold, if that is known."""


Share = Literal["own", "shared", "other"]


class Selector(ABC):
    """Which of a name's mail is for the agent that asks, since other agents may have that name too."""

    @abstractmethod
    def has_namesakes(self) -> bool: ...

    @abstractmethod
    def share_of(self, route: Route, sent_at: datetime | None) -> Share:
        """`shared` mail is for whichever of several pulls first."""


class Backlog(NamedTuple):
    size: int
    oldest: datetime | None
    """When the first of them was sent, if that is known."""


class Record(NamedTuple):
    key: str
    value: dict[str, Any] | None
    """None if the record is damaged."""
    place: str
    version: object


def record_bytes(key: str, value: dict[str, Any], *, indented: bool = False) -> bytes:
    """Indenting is for a record that a person may have to mend. It is ten times slower, so only if small."""
    data = json.dumps({"key": key, "value": value}).encode() + b"\n"
    if indented and len(data) < _LONGEST_INDENTED:
        data = json.dumps({"key": key, "value": value}, indent=1).encode() + b"\n"
    if len(data) > MAX_RECORD:
        raise InvalidValueError("The record would be longer than 16 MiB", "Shorten its texts.")
    return data


class Exchange(ABC):
    location: str

    @property
    def mirror(self) -> Mirror | None:
        """None for an exchange that AInbox 0.2 cannot use."""
        return None

    @abstractmethod
    def check_writable(self) -> None:
        """Fail now if publishing is bound to."""

    @abstractmethod
    def publish(self, messages: Sequence[Message]) -> list[Message]:
        """Store durably and in order, never overwriting; the same message again is fine.

        Returns those whose place a different message has taken.
        """

    def adopt(self, messages: Sequence[Message]) -> list[Message]:
        """Publish what was waiting in another exchange, even if it has passed through this one before."""
        return self.publish(messages)

    def recipients(self) -> list[str]:
        """Those for whom mail is waiting."""
        return sorted(self.backlogs())

    @abstractmethod
    def backlogs(self) -> dict[str, Backlog]:
        """What is waiting for each recipient. It claims nothing."""

    @abstractmethod
    def holds(self, message: Message) -> bool:
        """Whether a message that was published is still waiting."""

    @abstractmethod
    def claims(
        self, recipient: str, selector: Selector | None = None
    ) -> Iterator[AbstractContextManager[Claim]]:
        """Unexpired mail for `recipient`, oldest first, in batches. Enter and leave each before the next.

        A `selector` saves reading the mail of namesakes, but some of that may still be among it.
        """

    @abstractmethod
    def expired_claims(self) -> Iterator[AbstractContextManager[Claim]]:
        """The same for expired mail, whoever it was for."""

    def forget_recipient(self, recipient: str) -> None:  # noqa: B027
        """Remove what its claims have left behind. It is long gone, and no mail waits for it."""

    @abstractmethod
    def collections(self) -> list[str]:
        """All that have records, and perhaps some that had."""

    @abstractmethod
    def get(self, collection: str, key: str) -> Record | None:
        """A collection is a fixed name such as `agents`; a key is any string."""

    @abstractmethod
    def records(self, collection: str) -> list[Record]: ...

    def keys(self, collection: str) -> list[str]:
        return [record.key for record in self.records(collection)]

    @abstractmethod
    def put(
        self,
        collection: str,
        key: str,
        value: dict[str, Any],
        *,
        replacing: Record | None,
        durable: bool = True,
    ) -> bool:
        """Compare and swap: False, with nothing changed, unless the record still is `replacing`."""

    @abstractmethod
    def delete(self, collection: str, record: Record) -> bool:
        """False, with nothing changed, if the record has changed since it was read."""

    @abstractmethod
    def watch_paths(self, collections: Iterable[str]) -> list[str] | None:
        """Local paths, one of whose timestamps moves when mail comes or one of `collections` changes.

        None for an exchange that has to be asked.
        """

    @abstractmethod
    def on_mail(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        """While the block runs, call `wake` from some thread whenever mail may have come.

        That holds for each recipient from the first time that its `claims` are asked for.
        """

    @abstractmethod
    def on_records(self, collection: str, wake: Callable[[], None]) -> AbstractContextManager[object]:
        """The same for a change in `collection`."""


class MirrorFile(NamedTuple):
    value: dict[str, Any] | None
    """None if the file holds no JSON object."""
    place: str
    changed_at: datetime
    version: str
    """Differs after every write."""


class Mirror(ABC):
    """Copies of records for AInbox 0.2, which also writes there: a folder of JSON files for each record.

    Keys are ids, and file names go without their ending.
    """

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
    def watch_paths(self, collection: str, keys: Iterable[str]) -> list[str]:
        """Paths, one of whose timestamps moves when a folder is added, or one of `keys` is written to."""
