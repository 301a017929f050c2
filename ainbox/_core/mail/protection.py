"""What the core asks of the plugin that seals and signs. Whatever that cannot do, it raises."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ainbox._core.message.model import Message

Status = Literal["verified", "unsigned", "invalid", "unchecked"]


class Verdict(NamedTuple):
    status: Status
    cause: str = ""
    """Why it is not verified."""


UNSIGNED = Verdict("unsigned", "it is not signed")


class Protection(ABC):
    """For one agent on one exchange."""

    @abstractmethod
    def check_recipient(self, name: str) -> None:
        """Fail now if sealing for `name` is bound to."""

    @abstractmethod
    def sealed(self, message: Message) -> Message:
        """The same message, with a subject and body that only its recipient and its sender can read."""

    @abstractmethod
    def opened(self, message: Message) -> Message:
        """What was sealed. Raises `Malformed` if no key here opens it, or if it was sealed as other mail."""

    @abstractmethod
    def signed(self, message: Message) -> Message: ...

    @abstractmethod
    def verdict(self, message: Message) -> Verdict: ...

    @abstractmethod
    def signed_record(self, purpose: str, record: Mapping[str, Any]) -> dict[str, Any]:
        """A JSON object with the key `signature` added, which is good for this `purpose` alone."""

    @abstractmethod
    def record_verdict(
        self, purpose: str, record: Mapping[str, Any], author: str, at: datetime
    ) -> Verdict: ...
