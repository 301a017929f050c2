"""Giving a task, and taking it on."""

from __future__ import annotations

from typing import NamedTuple

from ainbox._core.config import host_sessions
from ainbox._core.errors import ConflictError
from ainbox._core.system import clock

from . import leases, messages, scope, sending, tasks, team
from .member import Member
from .messages import Intent, Message
from .scope import Scope


class Accepted(NamedTuple):
    message: Message
    receipt: Message | None
    is_repeat: bool


class Taker(NamedTuple):
    """What tells apart two agents that go by one name."""

    host_session: str
    workspace: str


def assign(member: Member, key: str, to: str, body: str, wanted: Scope) -> Message:
    intent = Intent(to, "task", body)
    with member.writing():
        member.check_lead("assign a task")
        if first := messages.repeated(member, key, intent):
            if scope.load(member, first.id) != wanted:
                raise messages.key_conflict(first)
            return first
        team.enlist(member, to)
        task = sending.post(member, key, intent)
        scope.store(member, task.id, wanted)
        return task


def accept(member: Member, id: str, token: str | None, taker: Taker | None) -> Accepted:
    """Only a task gets a receipt. `token` is for a message that the caller has claimed before."""
    with member.writing():
        message = messages.incoming(member, id)
        receipt = _receipt(member, message) if message.type == "task" else None
        if receipt and taker:
            _take_alone(member, message, taker)
        if message.state == "acked":
            return Accepted(message, receipt, is_repeat=True)
        if token is None:
            message = leases.take(member, message, seconds=1)
        acked = leases.settle(member, message, token or message.lease_token or "")
        return Accepted(acked, receipt, is_repeat=False)


def accepted_ago(task: Message) -> str:
    return clock.ago(clock.from_epoch((task.acked_at or 0) / 1000))


def _take_alone(member: Member, task: Message, taker: Taker) -> None:
    member.db.execute(
        "INSERT OR IGNORE INTO ainbox_acceptances (run_id, message_id, host_session, workspace) "
        "VALUES (?, ?, ?, ?)",
        *(member.run, task.id, *(part.encode(errors="replace").decode() for part in taker)),
    )
    query = "SELECT host_session, workspace FROM ainbox_acceptances WHERE run_id = ? AND message_id = ?"
    first = Taker(*member.db.execute(query, member.run, task.id).fetchone())
    is_repeat = task.state == "acked"
    if is_repeat and host_sessions.latest_id(first.host_session) != host_sessions.latest_id(
        taker.host_session
    ):
        raise ConflictError(
            f"{member.agent!r} accepted this task {accepted_ago(task)} in another session, "
            f"{first.host_session}, in {first.workspace}",
            "Leave it. If that session has ended, ask the lead for a `handoff` to a new name.",
        )


def _receipt(member: Member, message: Message) -> Message:
    task = tasks.get_unless_lost(member, message.id)
    member.check_open()
    key = f"receipt:{task.id}"
    if not (earlier := messages.sent_with(member, key)):
        body = f"Accepted the task {task.id}.\n"
        return sending.post(member, key, Intent(task.sender_id, "message", body, reply_to=task.id))
    if earlier.reply_to != task.id:
        raise ConflictError(f"The send key {key!r} is used up", "Use `claim`, `reply` and `ack` instead.")
    return earlier
