"""An agent's available run messages and open tasks, as notices. Asking changes no timestamp."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import partial

from ainbox._core.context import Context
from ainbox._core.errors import BusyError, MailboxError
from ainbox._core.message import ids
from ainbox._core.notices import PREVIEW_LENGTH, Notice, Rank
from ainbox._core.system import caches, clock, locks

from . import assignments, layout, leases, messages, tasks
from .command_lines import command_line
from .database import as_time, now_ms, opened, peeking
from .member import Member
from .messages import Message
from .registry import Names
from .tasks import Task

_MOST_MESSAGES = 100
# An owner knows of the task that it has just accepted. One that has been quiet this long is reminded.
_FORGOTTEN_SECONDS = 600
_OPEN_MEMBERSHIPS = """
    SELECT run_id, agent_id FROM memberships
    WHERE run_id NOT IN (SELECT run_id FROM ainbox_closings) ORDER BY run_id
"""


def notices_in(context: Context, database: str, names: Names) -> list[Notice]:
    with (
        context.warn_on_error(f"Skipped the runs in {database}"),
        memberships(database, context.agent, names) as members,
    ):
        return [notice for member in members for notice in _notices(context, member)]
    return []


def next_change(database: str, agent: str, names: Names) -> datetime | None:
    """When a lease runs out, and its message is available again."""
    try:
        with memberships(database, agent, names) as members:
            moment = min(filter(None, map(leases.next_expiry, members)), default=None)
    except BusyError:
        moment = now_ms()
    except MailboxError:
        return None  # `notices_in` reports it.
    return None if moment is None else clock.from_epoch(math.ceil(moment / 1000))


@contextmanager
def memberships(database: str, agent: str, names: Names) -> Iterator[list[Member]]:
    with peeking(database) as db:
        members = db.execute(_OPEN_MEMBERSHIPS).fetchall()
        yield [Member(db, run, name) for run, name in members if name == names.get(run, agent)]


def acceptor_of(context: Context) -> assignments.Acceptor | None:
    session = context.settings.host_session
    return assignments.Acceptor(session, context.workspace.path) if session else None


def _notices(context: Context, member: Member) -> Iterator[Notice]:
    available = leases.available_ids(member, _MOST_MESSAGES)
    shown = [messages.get(member, id) for id in available]
    handoffs = leases.handoff_ids(member)
    for message in shown:
        notice = _of_message(member, message, is_handoff=message.id in handoffs)
        yield replace(notice, handling=partial(_accepting, context, member, message, notice))
    if len(available) == _MOST_MESSAGES:
        rest = Counter(leases.available_by_sender(member)) - Counter(message.sender_id for message in shown)
        yield from (
            _of_backlog(member, sender, count, shown[-1].created_at) for sender, count in rest.items()
        )
    for task in tasks.listed(member, member.agent):
        is_quiet = (task.quiet_seconds(member.db.now) or 0) >= _FORGOTTEN_SECONDS
        if is_quiet and task.state != "blocked" and task.id not in available:
            yield _of_task(member, task)


def _of_message(member: Member, message: Message, *, is_handoff: bool) -> Notice:
    rank: Rank = "awaited" if message.type in ("task", "question", "answer") else "normal"
    answering = f"mailbox reply --id {message.id} --body TEXT"
    return Notice(
        key=_key(member, f"{message.id}:{message.attempts}"),
        id=message.id,
        kind="run-message",
        sender=message.sender_id,
        summary=tasks.headline(message),
        command=answering if message.type == "question" else _command(member, "accept", "--id", message.id),
        at=as_time(message.created_at),
        preview=message.body[:PREVIEW_LENGTH],
        body=message.body,
        rank="urgent" if is_handoff else "silent" if assignments.is_receipt(message) else rank,
    )


@contextmanager
def _accepting(
    context: Context, found_as: Member, message: Message, notice: Notice
) -> Iterator[Notice | None]:
    """Under a lock and not a lease, which would keep the message from everyone for a while after a crash."""
    path = found_as.db.path
    lock = os.path.join(
        layout.side_folder(path), "locks", f"{ids.digest(found_as.run, message.id)[:32]}.lock"
    )
    with opened(path) as db, locks.claimed(lock, layout.sharing(path)) as is_ours:
        member = found_as._replace(db=db)
        with member.reading():
            is_available = is_ours and leases.is_available(member, message.id)
            whole = _as_item(member, message, notice) if is_available else None
        yield whole
        if whole:
            with context.warn_on_error(f"{message.id} was not accepted"):
                assignments.accept(member, message.id, None, acceptor_of(context))


def _as_item(member: Member, message: Message, notice: Notice) -> Notice:
    refs, artifacts = assignments.load_scope(member, message.id)
    summary = [f"{message.type} in the run {member.run}"]
    summary += [f"read {', '.join(refs)}"] if refs else []
    summary += [f"change only {', '.join(artifacts)}"] if artifacts else []
    return replace(
        notice,
        kind=message.type,
        summary="; ".join(summary),
        command=f"mailbox reply --id {message.id} --body {'RESULT' if message.type == 'task' else 'TEXT'}",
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
        handling=nullcontext,
    )


def _of_task(member: Member, task: Task) -> Notice:
    return Notice(
        key=_key(member, f"{task.id}:open"),
        id=task.id,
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
