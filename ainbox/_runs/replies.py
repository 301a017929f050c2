"""Answering a run's message with the ordinary `reply`, which works out the run, the type and the key."""

from __future__ import annotations

from functools import partial

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.message import ids, model
from ainbox._core.message.format import MAX_BODY, body_size
from ainbox._core.system.text import valid_unicode
from ainbox._plugins.replies import ReplyTarget

from . import assignments, leases, messages, send, tasks
from .database import as_time, opened
from .member import Member
from .messages import Intent, Message
from .notices import acceptor_of, memberships
from .registry import Names

_STARTING_WITH = "SELECT id FROM messages WHERE run_id = ? AND recipient_id = ? AND instr(id, ?) = 1 LIMIT 5"


def targets_in(context: Context, database: str, names: Names, prefix: str) -> list[ReplyTarget]:
    with (
        context.warn_on_error(f"Skipped the runs in {database}"),
        memberships(database, context.agent, names) as members,
    ):
        return [
            ReplyTarget(id=id, send=partial(_reply, context, member, id))
            for member in members
            for (id,) in member.db.execute(_STARTING_WITH, member.run, member.agent, prefix).fetchall()
        ]
    return []


def _reply(context: Context, found_as: Member, id: str, body: str, key: str | None) -> model.Message:
    """It accepts the message too, since a hook may be all that has shown it."""
    body = valid_unicode(body, "body")
    if body_size(body) > MAX_BODY:
        raise InvalidValueError("The body is longer than 10 MiB", "Name a file instead.")
    key = key or f"reply:{ids.digest(id, body)[:32]}"
    with opened(found_as.db.path) as db:
        member = found_as._replace(db=db)
        with member.reading():
            original = messages.incoming(member, id)
            is_available = leases.is_available(member, id)
            first = messages.sent_with(member, key)
            type = first.type if first else _type_of_reply(member, original)
        if is_available:
            assignments.accept(member, id, None, acceptor_of(context))
        sent = send.send_message(member, key, Intent(original.sender_id, type, body, reply_to=id))
    return model.Message(
        id=sent.id,
        to=sent.recipient_id,
        sender=sent.sender_id,
        subject=tasks.headline(sent),
        sent_at=as_time(sent.created_at),
        body=body,
        correlation_id=sent.thread_id,
        in_reply_to=id,
    )


def _type_of_reply(member: Member, original: Message) -> str:
    if original.type == "task" and tasks.get(member, original.id).state != "done":
        return "result"
    return "answer" if original.type == "question" else "message"
