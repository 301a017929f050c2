"""Values that only programs and plugins get. No rule works with them, so most commands never load this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from .context import EventKind
from .message.model import Message


@dataclass(frozen=True, kw_only=True)
class Agent:
    """An agent that has used the exchange."""

    name: str
    last_seen: datetime
    workspace: str
    host: str


@dataclass(frozen=True, kw_only=True)
class SyncResult:
    """How many messages moved, and the cause for each damaged file that was left where it is."""

    pushed: int
    pulled: int
    skipped: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Event:
    """A step that a message has taken. Later releases may add kinds and attributes."""

    kind: EventKind
    message: Message
    agent: str
    workspace: str
