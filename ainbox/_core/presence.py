"""Which agents are known, and when and where each was last seen."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from . import clock, places, used_workspaces
from .errors import InvalidValueError, MailboxError
from .exchange import Record
from .names import DEAD_LETTERS, nearest
from .session import Session

_COLLECTION = "agents"
_REFRESH_SECONDS = 60
_LIVE_SECONDS = 15 * 60
_WARN_AGAIN_SECONDS = 24 * 3600
_PLACES_KEPT = 8
_PLACE_TYPES = {"host": str, "workspace": str, "project": str, "seen": int, "warned": int}


@dataclass(frozen=True, kw_only=True)
class Agent:
    """An agent that has used the exchange."""

    name: str
    last_seen: datetime
    workspace: str
    host: str


def _places(record: Record | None) -> list[dict[str, Any]]:
    """Where the agent has been, the latest first."""
    listed = record.value.get("places") if record and record.value else None
    return [
        place
        for place in (listed if isinstance(listed, list) else [])
        if isinstance(place, dict)
        and all(isinstance(place.get(key), kind) for key, kind in _PLACE_TYPES.items())
        and 0 <= place["seen"] < 2**35
    ]


def _host_name() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "")
    return os.uname().nodename


def announce(session: Session) -> None:
    """Record that the agent is here. That it cannot be recorded never fails a command."""
    used_workspaces.note_use(session)
    if session.agent != DEAD_LETTERS:
        with suppress(MailboxError, OSError):
            _announce(session)


def _announce(session: Session) -> None:
    now = int(time.time())
    record = session.exchange.get(_COLLECTION, session.agent)
    seen_at = _places(record)
    where = {"host": _host_name(), "workspace": session.workspace.path}
    before = next((place for place in seen_at if where.items() <= place.items()), {"seen": 0, "warned": 0})
    others = [place for place in seen_at if place is not before]
    here = {**before, **where, "project": places.project_of(session.workspace.path), "seen": now}
    rival = next((place for place in others if _is_rival(place, here)), None)
    if rival and not session.settings.unasked and now - here["warned"] > _WARN_AGAIN_SECONDS:
        here["warned"] = now
        session.warn(
            f"The name {session.agent!r} is also in use in {rival['workspace']}, so either place may get its "
            "mail. Separate them with `mailbox config --set agent_id NAME` or `mailbox init --team NAME`."
        )
    elif seen_at and seen_at[0] is before and 0 <= now - before["seen"] < _REFRESH_SECONDS:
        return
    value = {**((record and record.value) or {}), "places": [here, *others][:_PLACES_KEPT]}
    session.exchange.put(_COLLECTION, session.agent, value, replacing=record, durable=False)


def _is_rival(place: dict[str, Any], here: dict[str, Any]) -> bool:
    # Paths say nothing across machines, where one project may lie anywhere.
    return (
        place["host"] == here["host"]
        and place["project"] != here["project"]
        and here["seen"] - place["seen"] < _LIVE_SECONDS
        and os.path.isdir(place["workspace"])
    )


def known_agents(session: Session) -> list[Agent]:
    agents = [
        Agent(
            name=record.key,
            last_seen=clock.from_epoch(place["seen"]),
            workspace=place["workspace"],
            host=place["host"],
        )
        for record in session.exchange.records(_COLLECTION)
        for place in _places(record)[:1]
    ]
    return sorted(agents, key=lambda agent: (-agent.last_seen.timestamp(), agent.name))


def check_recipients(session: Session, recipients: Sequence[str], *, strict: bool) -> None:
    """Warn of each name that nobody has used yet; with `strict`, refuse it."""
    try:
        unknown = [
            name
            for name in recipients
            if name not in (session.agent, DEAD_LETTERS) and not session.exchange.get(_COLLECTION, name)
        ]
        known = [agent.name for agent in known_agents(session)] if unknown else []
    except (MailboxError, OSError):
        if strict:
            raise
        return
    for name in unknown:
        similar = nearest(name, known)
        guess = f"Did you mean {' or '.join(map(repr, similar))}?" if similar else ""
        if strict:
            raise InvalidValueError(f"No agent named {name!r} is known", guess or "`mailbox who` lists them.")
        session.warn(f"No agent named {name!r} is known yet; the message will wait for it. {guess}".rstrip())
