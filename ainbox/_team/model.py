"""The status of a team, as values."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Literal

from ainbox._core.exchange.liveness import Cause, State
from ainbox._plugins.status import Task, TeammateStatus, Wait


@dataclass(frozen=True, kw_only=True)
class Member:
    name: str
    state: State
    why: str
    """What the state is judged by, in a few words."""
    blocked_by: Cause | None
    """For `blocked`, and for an agent that is `gone` because a rate limit has ended its session."""
    since: datetime | None
    last_seen: datetime | None
    workspace: str | None
    host: str | None
    unread: int
    """In the exchange and in its inboxes together."""
    uncollected: int
    """Of those, still in the exchange."""
    oldest_unread: datetime | None
    tasks: tuple[Task, ...]
    has_left: bool
    """All of its workspaces are gone."""
    teammate: TeammateStatus | None = None


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Something that needs the person in charge. `summary` may hold agents' words."""

    kind: Literal["asked", "blocked", "circle", "failed", "gone", "idle", "lost", "uncollected"]
    agents: tuple[str, ...]
    """In a circle, each waits on the next."""
    summary: str
    command: str
    """A shell line that resolves it. Words in capitals are to be filled in. Empty for `blocked`."""
    waits: tuple[Wait, ...] = ()
    """For `asked`, the wait on the person. For a circle, its steps, with the one to end first."""
    task: Task | None = None
    """For `failed`."""

    @property
    def pairs(self) -> list[tuple[str, ...]]:
        """The waiter and the awaited agent, of each wait that makes it up."""
        if self.kind == "circle":
            return list(pairwise([*self.agents, self.agents[0]]))
        return [self.agents] if self.kind in ("asked", "gone", "idle") else []


@dataclass(frozen=True, kw_only=True)
class Status:
    agents: tuple[Member, ...]
    """By name."""
    waits: tuple[Wait, ...]
    """The longest first."""
    problems: tuple[Problem, ...]
