"""Giving a task, and taking it on."""

from __future__ import annotations

from typing import NamedTuple

from .._core.errors import ConflictError
from . import leases, messages, scope, sending, tasks, team
from .messages import Intent, Message
from .scope import Scope
from .seat import Seat


class Accepted(NamedTuple):
    message: Message
    receipt: Message | None
    is_repeat: bool


def assign(seat: Seat, key: str, to: str, body: str, wanted: Scope) -> Message:
    intent = Intent(to, "task", body)
    with seat.writing():
        seat.check_lead("assign a task")
        if first := messages.repeated(seat, key, intent):
            if scope.load(seat, first.id) != wanted:
                raise messages.key_conflict(first)
            return first
        team.enlist(seat, to)
        task = sending.post(seat, key, intent)
        scope.store(seat, task.id, wanted)
        return task


def accept(seat: Seat, id: str, token: str | None) -> Accepted:
    """Only a task gets a receipt. `token` is for a message that the caller has claimed before."""
    with seat.writing():
        message = messages.incoming(seat, id)
        receipt = _receipt(seat, message) if message.type == "task" else None
        if message.state == "acked":
            return Accepted(message, receipt, is_repeat=True)
        if token is None:
            message = leases.take(seat, message, seconds=1)
        acked = leases.settle(seat, message, token or message.lease_token or "")
        return Accepted(acked, receipt, is_repeat=False)


def _receipt(seat: Seat, message: Message) -> Message:
    task = tasks.get_unless_lost(seat, message.id)
    seat.check_open()
    key = f"receipt:{task.id}"
    if not (earlier := messages.sent_with(seat, key)):
        body = f"Accepted the task {task.id}.\n"
        return sending.post(seat, key, Intent(task.sender_id, "message", body, reply_to=task.id))
    if earlier.reply_to != task.id:
        raise ConflictError(f"The send key {key!r} is used up", "Use `claim`, `reply` and `ack` instead.")
    return earlier
