"""What a feature gives to `log`, in a form that names no feature."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """Something that has happened in the project. `text` and `body` may hold an agent's words."""

    at: datetime
    kind: str
    agent: str
    """Who did it. Empty if nobody did, as when a deadline passes."""
    text: str
    """Completes a sentence that starts with the agent's name."""
    id: str = ""
    """What commands call the thing."""
    to: tuple[str, ...] = ()
    """The other agents that it concerns."""
    body: str = field(default="", compare=False)
