"""An agent's available run messages and open tasks, as notices. Asking changes no timestamp."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from ainbox._core.context import Context
from ainbox._core.errors import BusyError, MailboxError
from ainbox._core.notices import PREVIEW_LENGTH, Notice
from ainbox._core.system import caches, clock

from . import leases, messages, tasks
from .command_lines import command_line
from .database import as_time, now_ms, peeking
from .member import Member
from .messages import Message
from .registry import Names
from .tasks import Task

_MOST_MESSAGES = 100
_OPEN_MEMBERSHIPS = """
    SELECT run_id, agent_id FROM memberships
    WHERE run_id NOT IN (SELECT run_id FROM ainbox_closings) ORDER BY run_id
"""


def notices_in(context: Context, database: str, names: Names) -> list[Notice]:
    with (
        context.warn_on_error(f"Skipped the runs in {database}"),
        _memberships(database, context.agent, names) as members,
    ):
        return [notice for member in members for notice in _notices(member)]
    return []


def next_change(database: str, agent: str, names: Names) -> datetime | None:
    """When a lease runs out, and its message is available again."""
    try:
        with _memberships(database, agent, names) as members:
            moment = min(filter(None, map(leases.next_expiry, members)), default=None)
    except BusyError:
        moment = now_ms()
    except MailboxError:
        return None  # `notices_in` reports it.
    return None if moment is None else clock.from_epoch(math.ceil(moment / 1000))


@contextmanager
def _memberships(database: str, agent: str, names: Names) -> Iterator[list[Member]]:
    with peeking(database) as db:
        members = db.execute(_OPEN_MEMBERSHIPS).fetchall()
        yield [Member(db, run, name) for run, name in members if name == names.get(run, agent)]


def _notices(member: Member) -> Iterator[Notice]:
    available = leases.available_ids(member, _MOST_MESSAGES)
    shown = [messages.get(member, id) for id in available]
    urgent = leases.handoff_ids(member)
    # Notices are shown oldest first, and a handoff must come first.
    earliest = min((message.created_at for message in shown), default=0)
    for message in shown:
        yield _of_message(member, message, earliest if message.id in urgent else message.created_at)
    if len(available) == _MOST_MESSAGES:
        rest = Counter(leases.available_by_sender(member)) - Counter(message.sender_id for message in shown)
        yield from (
            _of_backlog(member, sender, count, shown[-1].created_at) for sender, count in rest.items()
        )
    own = tasks.listed(member, member.agent)
    yield from (_of_task(member, task) for task in own if task.is_open and task.id not in available)


def _of_message(member: Member, message: Message, moment: int) -> Notice:
    return Notice(
        key=_key(member, f"{message.id}:{message.attempts}"),
        kind="run-message",
        sender=message.sender_id,
        summary=tasks.headline(message),
        command=_command(member, "accept", "--id", message.id),
        at=as_time(moment),
        preview=message.body[:PREVIEW_LENGTH],
    )


def _of_backlog(member: Member, sender: str, count: int, moment: int) -> Notice:
    return Notice(
        key=_key(member, f"backlog:{sender}"),
        kind="run-backlog",
        sender=sender,
        summary=f"{count} more in the run {member.run}",
        command=_command(member, "inbox"),
        at=as_time(moment),
        count=count,
    )


def _of_task(member: Member, task: Task) -> Notice:
    return Notice(
        key=_key(member, f"{task.id}:open"),
        kind="run-task",
        sender=task.sender_id,
        summary=f"your open task in the run {member.run} ({task.state}): {task.summary}",
        command=_command(member, "packet", "--id", task.id),
        at=as_time(task.created_at),
    )


def _key(member: Member, what: str) -> str:
    return f"run:{caches.short_name(f'{member.db.path} {member.run}')}:{what}"


def _command(member: Member, *words: str) -> str:
    return command_line(member.db.path, member.run, member.agent, words)
