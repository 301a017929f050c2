"""An agent's available run messages and open tasks, as notices. Asking changes no timestamp."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from .._core import caches, clock
from .._core.errors import BusyError, MailboxError
from .._core.notices import PREVIEW_LENGTH, Notice
from .._core.session import Session
from . import leases, messages, tasks
from .database import now_ms, opened
from .seat import Seat

_PATIENCE_SECONDS = 1.0
_MOST_MESSAGES = 100
_OPEN_RUNS = """
    SELECT run_id FROM memberships
    WHERE agent_id = ? AND run_id NOT IN (SELECT run_id FROM ainbox_closings) ORDER BY run_id
"""


def awaiting(session: Session, database: str) -> list[Notice]:
    with session.carrying_on(f"Skipped the runs in {database}"), _seats(database, session.agent) as seats:
        return [notice for seat in seats for notice in _notices(seat)]
    return []


def next_change(database: str, agent: str) -> datetime | None:
    """When a lease runs out, and its message is available again."""
    try:
        with _seats(database, agent) as seats:
            moment = min(filter(None, map(leases.next_lapse, seats)), default=None)
    except BusyError:
        moment = now_ms()
    except MailboxError:
        return None  # `awaiting` reports it.
    return None if moment is None else clock.from_epoch(math.ceil(moment / 1000))


@contextmanager
def _seats(database: str, agent: str) -> Iterator[list[Seat]]:
    with opened(database, "ro") as db:
        db.patience = _PATIENCE_SECONDS
        with db.reading():
            yield [Seat(db, run, agent) for (run,) in db.execute(_OPEN_RUNS, agent).fetchall()]


def _notices(seat: Seat) -> Iterator[Notice]:
    own = tasks.listed(seat, seat.agent)
    lost = {task.id for task in own if task.state == "reassigned"}
    available = [id for id in leases.available_ids(seat, _MOST_MESSAGES) if id not in lost]
    urgent = leases.handoff_ids(seat)
    query = "SELECT min(created_at) FROM messages WHERE run_id = ? AND recipient_id = ? AND state != 'acked'"
    oldest = seat.db.value(query, seat.run, seat.agent)
    for message in (messages.get(seat, id) for id in available):
        yield Notice(
            key=_key(seat, f"{message.id}:{message.attempts}"),
            kind="run-message",
            sender=message.sender_id,
            summary=f"{message.type} in the run {seat.run}: {tasks.summary_of(message.body)}",
            command=_command(seat, "accept", message.id),
            # Notices are shown oldest first, and a handoff must lead.
            at=clock.from_epoch((oldest if message.id in urgent else message.created_at) / 1000),
            preview=message.body[:PREVIEW_LENGTH],
        )
    for task in own:
        if task.is_open and task.id not in available:
            yield Notice(
                key=_key(seat, f"{task.id}:open"),
                kind="run-task",
                sender=task.sender_id,
                summary=f"your open task in the run {seat.run} ({task.state}): {task.summary}",
                command=_command(seat, "packet", task.id),
                at=clock.from_epoch(task.created_at / 1000),
            )


def _key(seat: Seat, what: str) -> str:
    return f"run:{caches.short_name(f'{seat.db.path} {seat.run}')}:{what}"


def _command(seat: Seat, name: str, id: str) -> str:
    return shlex.join(
        ["mailbox", "--db", seat.db.path, "--run", seat.run, "--as", seat.agent, name, "--id", id]
    )
