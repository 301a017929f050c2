"""How features describe the state of agents to `status` and `brief`, in a form that names no feature."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any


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
class Waiter:
    """An agent that is in `wait_until` now."""

    agent: str
    since: datetime
    detail: dict[str, Any]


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
    outlasts_giver: bool = False
    """An owner that is gone is a finding even if the giver is gone too."""


@dataclass(frozen=True, kw_only=True)
class TeammateStatus:
    """An agent that runs with no terminal."""

    name: str
    host: str
    state: str
    tokens: int | None = None
    cost: float | None = None
    """In US dollars. Each of the two is None unless its host reports it."""

    @property
    def spent(self) -> str:
        tokens = [f"{self.tokens:,} token{'s' * (self.tokens != 1)}"] if self.tokens else []
        cost = [f"${self.cost:,.2f}" if self.cost >= 0.01 else "under $0.01"] if self.cost else []
        return ", ".join(tokens + cost)


@dataclass(frozen=True, kw_only=True)
class Hold:
    """Files that are reserved for as long as a task lasts. `pattern` starts at the top of the repository."""

    pattern: str
    holder: str
    task: str
    since: datetime
    command: str
    """The `mailbox` line that frees them."""


@dataclass(frozen=True, kw_only=True)
class Topic:
    """A section of `mailbox brief`. Lines whose topics have the same name share a section."""

    name: str
    """Its key in the JSON output."""
    heading: str
    command: str = ""
    """The `mailbox` line that lists what did not fit."""
    order: int = 85
    """Lower comes first. The team is 10, drafts are 90 and unread mail is 100."""


TEAM = Topic(name="role", heading="Team", command="mailbox status", order=10)
OWED = Topic(name="owed", heading="Questions that you owe", command="mailbox status", order=40)
AWAITED = Topic(name="awaited", heading="You await", command="mailbox status", order=50)
UNREAD = Topic(name="mail", heading="Unread mail", command="mailbox next", order=100)


@dataclass(frozen=True, kw_only=True)
class BriefLine:
    """Something that an agent must not forget. Pass other agents' words in `text` through `quoted`."""

    topic: Topic
    text: str
    command: str = ""
    sender: str | None = None
    """Whose words it quotes."""
    count: int = 1
    """How many things it stands for. With no text, they are only counted."""
