"""The messages of a run: finding them, and storing a new one. The caller holds the transaction."""

from __future__ import annotations

import json
import time
from typing import NamedTuple

from ainbox._core.errors import ConflictError, NotFoundError
from ainbox._core.message import ids
from ainbox._core.system.text import clip

from .member import Member

TYPES = ("task", "message", "question", "answer", "result")
_VISIBLE = """(sender_id = ? OR recipient_id = ? OR thread_id IN (
    SELECT thread_id FROM messages WHERE run_id = ? AND recipient_id = ? AND type = 'task'
))"""


class Message(NamedTuple):
    id: str
    run_id: str
    thread_id: str
    sender_id: str
    recipient_id: str
    reply_to: str | None
    type: str
    body: str
    send_key: str
    created_at: int
    state: str
    lease_token: str | None
    lease_until: int | None
    attempts: int
    acked_at: int | None


class Intent(NamedTuple):
    """What a sender asked for. Stored in this order, to tell a repeat from a reused key."""

    recipient: str
    type: str
    body: str
    thread: str | None = None
    reply_to: str | None = None


COLUMNS = ", ".join(Message._fields)


def find(member: Member, id: str) -> Message | None:
    return _one(member, "id = ?", id)


def get(member: Member, id: str) -> Message:
    if message := find(member, id):
        return message
    raise _not_found(id, "in this run")


def sent_with(member: Member, key: str) -> Message | None:
    return _one(member, "sender_id = ? AND send_key = ?", member.agent, key)


def incoming(member: Member, id: str) -> Message:
    message = find(member, id)
    if message and message.recipient_id == member.agent:
        return message
    if message and message.type == "task":
        raise NotFoundError(
            f"The task {id} was given to {message.recipient_id!r}, not to {member.agent!r}",
            "Leave it; `tasks` shows who owns what.",
        )
    raise _not_found(id, f"for {member.agent!r}")


def own(member: Member, id: str) -> Message:
    message = find(member, id)
    if message and member.agent in (message.sender_id, message.recipient_id):
        return message
    raise _not_found(id, f"from or for {member.agent!r}")


def check_thread(member: Member, thread: str) -> None:
    if not member.db.value("SELECT 1 FROM threads WHERE run_id = ? AND id = ?", member.run, thread):
        raise NotFoundError(f"There is no thread {clip(thread)!r} in this run", "Give a message's thread_id.")


def repeated(member: Member, key: str, intent: Intent) -> Message | None:
    """The message that this key has sent already, if any."""
    if not (first := sent_with(member, key)):
        return None
    query = "SELECT request_intent FROM messages WHERE run_id = ? AND id = ?"
    if json.loads(member.db.value(query, member.run, first.id)) != list(intent):
        raise key_conflict(first)
    return first


def key_conflict(first: Message) -> ConflictError:
    return ConflictError(
        f"The send key {clip(first.send_key)!r} has sent {first.id}, with other input",
        "Repeat that input exactly, or use a new key.",
    )


def store(member: Member, key: str, intent: Intent, thread: str | None) -> Message:
    """Without a `thread`, the message starts one."""
    db = member.db
    member.check_open()
    if thread is None:
        thread = _new_id()
        db.execute("INSERT INTO threads VALUES (?, ?, ?)", member.run, thread, db.now)
    message = Message(
        id=_new_id(),
        run_id=member.run,
        thread_id=thread,
        sender_id=member.agent,
        recipient_id=intent.recipient,
        reply_to=intent.reply_to,
        type=intent.type,
        body=intent.body,
        send_key=key,
        created_at=db.now,
        state="pending",
        lease_token=None,
        lease_until=None,
        attempts=0,
        acked_at=None,
    )
    marks = "?, " * len(message)
    db.execute(
        f"INSERT INTO messages ({COLUMNS}, request_intent) VALUES ({marks}?)", *message, json.dumps(intent)
    )
    return message


def _new_id() -> str:
    return ids.new_id(time.time_ns() // 1000 % 1_000_000)


def _one(member: Member, condition: str, *values: object) -> Message | None:
    query = f"SELECT {COLUMNS} FROM messages WHERE run_id = ? AND {condition}"
    row = member.db.execute(query, member.run, *values).fetchone()
    return Message(*row) if row else None


def _not_found(id: str, where: str) -> NotFoundError:
    return NotFoundError(f"There is no message {clip(id)!r} {where}", "`inbox` and `history` show the ids.")


class Page(NamedTuple):
    messages: list[Message]
    omitted: int
    """How many older ones the limit left out."""


def visible_ids(member: Member, thread: str | None = None) -> list[str]:
    """Oldest first."""
    condition, values = _visible(member)
    if thread is not None:
        check_thread(member, thread)
        condition, values = f"{condition} AND thread_id = ?", [*values, thread]
    query = f"SELECT id FROM messages WHERE {condition} ORDER BY +rowid"
    return [id for (id,) in member.db.execute(query, *values)]


def find_visible(member: Member, id: str) -> Message | None:
    condition, values = _visible(member)
    row = member.db.execute(
        f"SELECT {COLUMNS} FROM messages WHERE {condition} AND id = ?", *values, id
    ).fetchone()
    return Message(*row) if row else None


def history(member: Member, thread: str | None, limit: int) -> Page:
    visible = visible_ids(member, thread)
    return Page([get(member, id) for id in visible[-limit:]], max(0, len(visible) - limit))


def _visible(member: Member) -> tuple[str, list[str]]:
    """The lead sees all. A teammate sees its own messages, and the threads of the tasks it was given."""
    if member.agent == member.lead():
        return "run_id = ?", [member.run]
    return f"run_id = ? AND {_VISIBLE}", [member.run, member.agent, member.agent, member.run, member.agent]
