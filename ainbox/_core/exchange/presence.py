"""Which agents are known, and when and where each was last seen."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from ainbox._core.config import paths, trust
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, MailboxError, NotFoundError
from ainbox._core.exchange.records import Value, amend, entries
from ainbox._core.message.names import DEAD_LETTERS, is_name, nearest
from ainbox._core.system import clock

from . import reminders

_COLLECTION = "agents"
_REFRESH_SECONDS = 60
_LIVE_SECONDS = 15 * 60
_WARN_AGAIN_SECONDS = 24 * 3600
_PLACES_KEPT = 8
_LISTING = "`mailbox who` lists them."


def records(context: Context) -> dict[str, Value]:
    found = context.exchange.records(_COLLECTION)
    return {record.key: record.value for record in found if record.value and is_name(record.key)}


def record_of(context: Context, agent: str) -> Value:
    record = context.exchange.get(_COLLECTION, agent)
    return (record and record.value) or {}


def places_in(value: Value) -> list[Value]:
    """Where the agent has been, the latest first."""
    return entries(value.get("places"), host=str, workspace=str, project=str, seen=int, warned=int)


def amend_own(context: Context, change: Callable[[Value], Value]) -> None:
    if context.agent != DEAD_LETTERS:
        with context.ignoring_errors():
            amend(context.exchange, _COLLECTION, context.agent, change)


def note_unread(context: Context, tally: Value | None) -> None:
    """For those who cannot look into this workspace, or no longer."""

    def change(value: Value) -> Value:
        here = _where(context).items()
        seen_at = [{**p, "unread": tally} if here <= p.items() else p for p in places_in(value)]
        return {**value, "places": seen_at} if seen_at else value

    def note() -> None:
        if tally != context.noted_unread:
            context.noted_unread = tally
            amend_own(context, change)

    context.defer(note)


def _where(context: Context) -> Value:
    return {"host": paths.host_name(), "workspace": context.workspace.path}


def announce(context: Context) -> None:
    """Record that the agent is here. That it cannot be recorded never fails a command."""
    trust.note_use(context)
    if context.agent != DEAD_LETTERS:
        with context.ignoring_errors():
            _announce(context)
        if not context.settings.from_hook:  # A server that merely follows the mail shows no activity.
            reminders.deliver_if_due(context)


def _announce(context: Context) -> None:
    now = int(time.time())
    record = context.exchange.get(_COLLECTION, context.agent)
    value = stored = (record and record.value) or {}
    if "waiters" in value:
        from .activity import without_dead_waiters

        value = without_dead_waiters(value)
    seen_at, where = places_in(value), _where(context)
    before = next((place for place in seen_at if where.items() <= place.items()), {"seen": 0, "warned": 0})
    context.noted_unread = before.get("unread")
    others = [place for place in seen_at if place is not before]
    here = {**before, **where, "project": paths.project_of(context.workspace.path), "seen": now}
    if not context.settings.from_hook:  # A hook or a server says nothing of life beyond its host's.
        here["commanded"] = now
    rival = next((place for place in others if _is_rival(place, here)), None)
    if rival and not context.settings.from_hook and clock.age(here["warned"]) > _WARN_AGAIN_SECONDS:
        here["warned"] = now
        context.warn(
            f"The name {context.agent!r} is also in use in {rival['workspace']}, so either place may get its "
            "mail. Separate them with `mailbox config --set agent_id NAME` or `mailbox init --team NAME`."
        )
    elif (
        value == stored and seen_at and seen_at[0] is before and 0 <= now - before["seen"] < _REFRESH_SECONDS
    ):
        return
    value = {**value, "places": [here, *others][:_PLACES_KEPT]}
    context.exchange.put(_COLLECTION, context.agent, value, replacing=record, durable=False)


def leave(context: Context) -> None:
    """The workspace now has another name or exchange. An agent that was nowhere else is known no longer."""

    def change(value: Value) -> Value:
        here = _where(context).items()
        elsewhere = [place for place in places_in(value) if not here <= place.items()]
        return {**value, "places": elsewhere} if elsewhere else {}

    amend_own(context, change)


def forget(context: Context, agents: Sequence[str]) -> None:
    for name in agents:
        if not context.exchange.get(_COLLECTION, name):
            hint = _guess(name, list(records(context))) or _LISTING
            raise NotFoundError(f"No agent named {name!r} is known", hint)
    for name in agents:
        while record := context.exchange.get(_COLLECTION, name):
            if context.exchange.delete(_COLLECTION, record):
                break


def _is_rival(place: Value, here: Value) -> bool:
    # Paths say nothing across machines, where one project may lie anywhere.
    return (
        place["host"] == here["host"]
        and place["project"] != here["project"]
        and clock.age(place["seen"]) < _LIVE_SECONDS
        and os.path.isdir(place["workspace"])
    )


def _is_known(context: Context, name: str) -> bool:
    """Asked once in a process, since each name may cost a trip to a server."""
    if name not in context.known_names and context.exchange.get(_COLLECTION, name):
        context.known_names.add(name)
    return name in context.known_names


def check_recipients(context: Context, recipients: Sequence[str], *, strict: bool) -> None:
    """Warn of each name that nobody has used yet; with `strict`, refuse it."""
    try:
        unknown = [
            name
            for name in recipients
            if name not in (context.agent, DEAD_LETTERS) and not _is_known(context, name)
        ]
        known = list(records(context)) if unknown else []
    except (MailboxError, OSError):
        if strict:
            raise
        return
    for name in unknown:
        guess = _guess(name, known)
        if strict:
            raise InvalidValueError(f"No agent named {name!r} is known", guess or _LISTING)
        context.warn(f"No agent named {name!r} is known yet; mail will wait for it. {guess}".rstrip())


def _guess(name: str, known: list[str]) -> str:
    similar = nearest(name, known)
    return f"Did you mean {' or '.join(map(repr, similar))}?" if similar else ""


@dataclass(frozen=True, kw_only=True)
class Agent:
    """An agent that has used the exchange."""

    name: str
    last_seen: datetime
    workspace: str
    host: str


def known_agents(context: Context) -> list[Agent]:
    agents = [
        Agent(
            name=name,
            last_seen=clock.from_epoch(place["seen"]),
            workspace=place["workspace"],
            host=place["host"],
        )
        for name, value in records(context).items()
        for place in places_in(value)[:1]
    ]
    return sorted(agents, key=lambda agent: (-agent.last_seen.timestamp(), agent.name))
