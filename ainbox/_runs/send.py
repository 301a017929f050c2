"""Sending and replying."""

from __future__ import annotations

from ainbox._core.errors import ConflictError

from . import messages, tasks
from .member import Member
from .messages import Intent, Message


def send_message(member: Member, key: str, intent: Intent) -> Message:
    with member.writing():
        return post(member, key, intent)


def post(member: Member, key: str, intent: Intent) -> Message:
    """`send_message`, as one step of the caller's transaction."""
    if first := messages.repeated(member, key, intent):
        return first
    member.check_member(intent.recipient, "The lead adds one with `assign`.")
    message = messages.store(member, key, intent, _thread_for(member, intent))
    if message.type == "result":
        tasks.check_result(member, message)
    return message


def _thread_for(member: Member, intent: Intent) -> str | None:
    if intent.reply_to is None:
        if intent.thread is not None:
            messages.check_thread(member, intent.thread)
        return intent.thread
    parent = messages.incoming(member, intent.reply_to)
    if parent.sender_id != intent.recipient:
        raise ConflictError(
            f"The message {parent.id} came from {parent.sender_id!r}",
            "Reply to that agent, or write to another with `send --thread`.",
        )
    return parent.thread_id
