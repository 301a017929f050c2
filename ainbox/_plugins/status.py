"""How features describe the state of agents to `status` and `brief`, in a form that names no feature."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Topic = Literal["role", "handoff", "task", "owed", "awaited", "vote", "gate", "reservation", "draft", "mail"]


@dataclass(frozen=True, kw_only=True)
class Wait:
    """One agent needs something of another. `what` may hold an agent's words."""

    waiter: str
    on: str
    kind: str
    id: str
    """Of the question, the ballot or whatever else is waited for."""
    what: str
    since: datetime
    command: str
    """The `mailbox` line with which a person can end it. Words in capitals are to be filled in."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """Unfinished work that one agent has given another."""

    id: str
    owner: str
    given_by: str
    summary: str
    state: str
    since: datetime
    active_at: datetime | None
    command: str
    """The `mailbox` line that gives it to another agent."""


@dataclass(frozen=True, kw_only=True)
class BriefLine:
    """Something that an agent must not forget. In `text`, agents' words are `announcements.quoted`."""

    topic: Topic
    text: str
    command: str = ""
    sender: str | None = None
    """Whose words it quotes."""
    count: int = 1
    """How many things it stands for. With no text, they are only counted."""
