"""The answer to "what needs this agent now?", in a form that names no feature."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

PREVIEW_LENGTH = 280


@dataclass(frozen=True, kw_only=True)
class Notice:
    """One thing that awaits an agent. `summary` and `preview` may be another agent's words."""

    key: str
    """The same for as long as the same thing awaits, so that it is announced once."""
    kind: str
    sender: str | None
    summary: str
    command: str
    """The `mailbox` line that deals with it."""
    at: datetime
    preview: str = ""
    count: int = 1
    """How many things it stands for."""


@dataclass(frozen=True, kw_only=True)
class Triggers:
    """What must change before a plugin's notices can. Mail in the exchange always counts."""

    paths: tuple[str, ...] = ()
    """Local files, and folders whose list of entries matters."""
    collections: tuple[str, ...] = ()
    """Of the exchange's records."""
    due: datetime | None = None
    """When they change by themselves."""
