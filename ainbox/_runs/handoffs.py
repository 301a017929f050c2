"""Moving a task to a successor in one transaction. It only adds: no earlier message changes."""

from __future__ import annotations

import json
from typing import NamedTuple

from ainbox._core.errors import ConflictError
from ainbox._core.message import ids

from . import messages, scope, sending, tasks, team
from .member import Member
from .messages import Intent, Message
from .scope import Scope
from .tasks import Task

LONGEST_PART = 64 * 1024
"""Of the successor's task: the lead's note, and the quoted original."""


class Handoff(NamedTuple):
    assignment: Message
    stop: Message


def hand_off(member: Member, key: str, task_id: str, to: str, note: str, more: Scope) -> Handoff:
    with member.writing():
        member.check_lead("hand a task over")
        chain = tasks.chain(member, task_id)
        original, current = chain[0], chain[-1]
        digest = ids.digest(original.id, to, note, json.dumps(more))
        if first := messages.sent_with(member, key):
            return _repeated(member, first, digest)
        _check_movable(chain, to)
        team.enlist(member, to)
        body = _briefing(messages.get(member, original.id), current, note)
        assignment = sending.post(member, key, Intent(to, "task", body, current.thread_id))
        order = Intent(current.owner_id, "message", _order_to_stop(current, to), current.thread_id)
        stop = sending.post(member, f"ainbox:stop:{current.id}", order)
        scope.store(member, assignment.id, scope.load(member, current.id).widened(more))
        member.db.execute(
            "INSERT INTO ainbox_handoffs (run_id, message_id, original_id, replaced_id, stop_id, "
            "request_digest, checkpoint_version) VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(member.run, assignment.id, original.id, current.id, stop.id, digest),
            current.checkpoint.version if current.checkpoint else None,
        )
        return Handoff(assignment, stop)


def inherited_version(member: Member, task_id: str) -> int | None:
    """Of the checkpoint that was the latest when the task was handed over."""
    query = "SELECT checkpoint_version FROM ainbox_handoffs WHERE run_id = ? AND message_id = ?"
    version: int | None = member.db.value(query, member.run, task_id)
    return version


def _repeated(member: Member, first: Message, digest: str) -> Handoff:
    query = "SELECT stop_id FROM ainbox_handoffs WHERE run_id = ? AND message_id = ? AND request_digest = ?"
    if not (stop_id := member.db.value(query, member.run, first.id, digest)):
        raise messages.key_conflict(first)
    return Handoff(first, messages.get(member, stop_id))


def _check_movable(chain: list[Task], to: str) -> None:
    current = chain[-1]
    if current.state == "done":
        raise ConflictError(
            f"{current.owner_id!r} has finished the task {current.id}",
            f"Its result is {current.result_id}; further work is a new task.",
        )
    if any(task.owner_id == to for task in chain):
        raise ConflictError(
            f"{to!r} {'owns' if to == current.owner_id else 'has owned'} this task",
            "A successor needs a name of its own, or its work could not be told from its predecessor's.",
        )


def _briefing(original: Message, current: Task, note: str) -> str:
    if checkpoint := current.checkpoint:
        start = f"Start from checkpoint version {checkpoint.version}: {checkpoint.path}"
    else:
        start = "There is no checkpoint, so look at the state of the work before you change anything."
    parts = [
        f"Take over: {tasks.summary_of(original.body)}",
        f"You succeed {current.owner_id} on the task {original.id}. {start}\n"
        f"`history --thread {current.thread_id}` shows that task, and all questions and answers since. "
        "Reply to this message, not to the original.",
    ]
    if note.strip():
        parts.append(f"## From the lead\n\n{note.strip()}")
    if len(original.body) <= LONGEST_PART:
        parts.append(f"## The original task\n\n{original.body.strip()}")
    return "\n\n".join(parts) + "\n"


def _order_to_stop(current: Task, to: str) -> str:
    return (
        f"Stop work on the task {current.id}: it is handed to {to}.\n"
        "Change nothing more. Your results and checkpoints for it are refused from now on.\n"
    )
