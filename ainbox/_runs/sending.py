"""Sending and replying."""

from __future__ import annotations

from ainbox._core.errors import ConflictError

from . import messages
from .member import Seat
from .messages import Intent, Message


def send(seat: Seat, key: str, intent: Intent) -> Message:
    with seat.writing():
        return post(seat, key, intent)


def post(seat: Seat, key: str, intent: Intent) -> Message:
    """`send`, as one step of the caller's transaction."""
    if first := messages.repeated(seat, key, intent):
        return first
    seat.check_member(intent.recipient, "The lead adds one with `assign`.")
    message = messages.store(seat, key, intent, _thread_for(seat, intent))
    if message.type == "result":
        from . import tasks

        tasks.check_result(seat, message)
    return message


def _thread_for(seat: Seat, intent: Intent) -> str | None:
    if intent.reply_to is None:
        if intent.thread is not None:
            messages.check_thread(seat, intent.thread)
        return intent.thread
    parent = messages.incoming(seat, intent.reply_to)
    if parent.sender_id != intent.recipient:
        raise ConflictError(
            f"The message {parent.id} came from {parent.sender_id!r}",
            "Reply to that agent, or write to another with `send --thread`.",
        )
    return parent.thread_id
