"""Giving a task, accepting it, and handing it to a successor."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

from ainbox._core.config import host_sessions
from ainbox._core.errors import ConflictError
from ainbox._core.message import ids
from ainbox._core.system import clock

from . import leases, messages, send, tasks, team
from .database import as_time
from .member import Member
from .messages import Intent, Message
from .tasks import Task

LONGEST_PART = 64 * 1024
"""Of the successor's task: the lead's note, and the quoted original."""
_RECEIPT = "Accepted the task {}.\n"


class Scope(NamedTuple):
    """What a task refers to and may change. It travels in the packet; nothing enforces it."""

    refs: list[str]
    artifacts: list[str]

    def widened(self, other: Scope) -> Scope:
        return scope_of([*self.refs, *other.refs], [*self.artifacts, *other.artifacts])


def scope_of(refs: Iterable[str], artifacts: Iterable[str]) -> Scope:
    return Scope(list(dict.fromkeys(refs)), list(dict.fromkeys(artifacts)))


def load_scope(member: Member, task_id: str) -> Scope:
    query = "SELECT refs, artifacts FROM ainbox_assignments WHERE run_id = ? AND message_id = ?"
    row = member.db.execute(query, member.run, task_id).fetchone()
    return Scope(*map(json.loads, row or ("[]", "[]")))


def _store_scope(member: Member, task_id: str, scope: Scope) -> None:
    member.db.execute(
        "INSERT INTO ainbox_assignments (run_id, message_id, refs, artifacts) VALUES (?, ?, ?, ?)",
        *(member.run, task_id, *map(json.dumps, scope)),
    )


class Accepted(NamedTuple):
    message: Message
    receipt: Message | None
    is_repeat: bool


class Acceptor(NamedTuple):
    """What tells apart two agents that go by one name."""

    host_session: str
    workspace: str


def assign(member: Member, key: str, to: str, body: str, wanted: Scope) -> Message:
    intent = Intent(to, "task", body)
    with member.writing():
        member.check_lead("assign a task")
        if first := messages.repeated(member, key, intent):
            if load_scope(member, first.id) != wanted:
                raise messages.key_conflict(first)
            return first
        team.ensure_member(member, to)
        task = send.post(member, key, intent)
        _store_scope(member, task.id, wanted)
        return task


def accept(member: Member, id: str, token: str | None, acceptor: Acceptor | None) -> Accepted:
    """Only a task gets a receipt. `token` is for a message that the caller has claimed before."""
    with member.writing():
        message = messages.incoming(member, id)
        receipt = _receipt(member, message) if message.type == "task" else None
        if receipt and acceptor:
            _check_sole_acceptor(member, message, acceptor)
        if message.state == "acked":
            return Accepted(message, receipt, is_repeat=True)
        if token is None:
            message = leases.take(member, message, seconds=1)
        acked = leases.acknowledge(member, message, token or message.lease_token or "")
        return Accepted(acked, receipt, is_repeat=False)


def accepted_ago(task: Message) -> str:
    return clock.ago(as_time(task.acked_at or 0))


def _check_sole_acceptor(member: Member, task: Message, acceptor: Acceptor) -> None:
    member.db.execute(
        "INSERT OR IGNORE INTO ainbox_acceptances (run_id, message_id, host_session, workspace) "
        "VALUES (?, ?, ?, ?)",
        *(member.run, task.id, *(part.encode(errors="replace").decode() for part in acceptor)),
    )
    query = "SELECT host_session, workspace FROM ainbox_acceptances WHERE run_id = ? AND message_id = ?"
    first = Acceptor(*member.db.execute(query, member.run, task.id).fetchone())
    is_repeat = task.state == "acked"
    if is_repeat and host_sessions.latest_id(first.host_session) != host_sessions.latest_id(
        acceptor.host_session
    ):
        raise ConflictError(
            f"{member.agent!r} accepted this task {accepted_ago(task)} in another session, "
            f"{first.host_session}, in {first.workspace}",
            "Leave it. If that session has ended, ask the lead for a `handoff` to a new name.",
        )


def is_receipt(message: Message) -> bool:
    """By its text too: a teammate that writes its own receipt may say more in it."""
    task = message.reply_to or ""
    return message.send_key == f"receipt:{task}" and message.body == _RECEIPT.format(task)


def _receipt(member: Member, message: Message) -> Message:
    task = tasks.get_unless_handed_over(member, message.id)
    member.check_open()
    key = f"receipt:{task.id}"
    if not (earlier := messages.sent_with(member, key)):
        body = _RECEIPT.format(task.id)
        return send.post(member, key, Intent(task.sender_id, "message", body, reply_to=task.id))
    if earlier.reply_to != task.id:
        raise ConflictError(f"The send key {key!r} is used up", "Use `claim`, `reply` and `ack` instead.")
    return earlier


class Handoff(NamedTuple):
    assignment: Message
    stop: Message


def hand_off(member: Member, key: str, task_id: str, to: str, note: str, more: Scope) -> Handoff:
    """One transaction, which only adds: no earlier message changes."""
    with member.writing():
        member.check_lead("hand a task over")
        chain = tasks.chain(member, task_id)
        original, current = chain[0], chain[-1]
        digest = ids.digest(original.id, to, note, json.dumps(more))
        if first := messages.sent_with(member, key):
            return _repeated(member, first, digest)
        _check_movable(chain, to)
        team.ensure_member(member, to)
        body = _successor_task(messages.get(member, original.id), current, note)
        assignment = send.post(member, key, Intent(to, "task", body, current.thread_id))
        order = Intent(current.owner_id, "message", _stop_message(current, to), current.thread_id)
        stop = send.post(member, f"ainbox:stop:{current.id}", order)
        _store_scope(member, assignment.id, load_scope(member, current.id).widened(more))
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


def _successor_task(original: Message, current: Task, note: str) -> str:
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


def _stop_message(current: Task, to: str) -> str:
    return (
        f"Stop work on the task {current.id}: it is handed to {to}.\n"
        "Change nothing more. Your results and checkpoints for it are refused from now on.\n"
    )
