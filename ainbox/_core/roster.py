"""The known agents as values. Apart from `presence`, since making a dataclass slows every start."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from .context import Session
from .presence import places_in, records
from .system import clock


@dataclass(frozen=True, kw_only=True)
class Agent:
    """An agent that has used the exchange."""

    name: str
    last_seen: datetime
    workspace: str
    host: str


def known_agents(session: Session) -> list[Agent]:
    agents = [
        Agent(
            name=name,
            last_seen=clock.from_epoch(place["seen"]),
            workspace=place["workspace"],
            host=place["host"],
        )
        for name, value in records(session).items()
        for place in places_in(value)[:1]
    ]
    return sorted(agents, key=lambda agent: (-agent.last_seen.timestamp(), agent.name))
