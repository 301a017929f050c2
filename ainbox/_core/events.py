"""What plugins are told about mail."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ainbox._core.message.model import Message

EventKind = Literal["queued", "sent", "received", "read", "expired"]


@dataclass(frozen=True, kw_only=True)
class Event:
    """A step that a message has taken. Later releases may add kinds and attributes."""

    kind: EventKind
    message: Message
    agent: str
    workspace: str
