"""Reading messages back. A lead sees all; a teammate its own, and the threads of the tasks it was given."""

from __future__ import annotations

from typing import NamedTuple

from . import messages
from .member import Member
from .messages import COLUMNS, Message

_VISIBLE = """(sender_id = ? OR recipient_id = ? OR thread_id IN (
    SELECT thread_id FROM messages WHERE run_id = ? AND recipient_id = ? AND type = 'task'
))"""


class Page(NamedTuple):
    messages: list[Message]
    omitted: int
    """How many older ones the limit left out."""


def visible_ids(member: Member, thread: str | None = None) -> list[str]:
    """Oldest first. The caller holds the transaction."""
    condition, values = _visible(member)
    if thread is not None:
        messages.check_thread(member, thread)
        condition, values = f"{condition} AND thread_id = ?", [*values, thread]
    query = f"SELECT id FROM messages WHERE {condition} ORDER BY +rowid"
    return [id for (id,) in member.db.execute(query, *values)]


def find(member: Member, id: str) -> Message | None:
    """The caller holds the transaction."""
    condition, values = _visible(member)
    row = member.db.execute(
        f"SELECT {COLUMNS} FROM messages WHERE {condition} AND id = ?", *values, id
    ).fetchone()
    return Message(*row) if row else None


def latest(member: Member, thread: str | None, limit: int) -> Page:
    with member.reading():
        ids = visible_ids(member, thread)
        return Page([messages.get(member, id) for id in ids[-limit:]], max(0, len(ids) - limit))


def following(member: Member, after: str | None, limit: int) -> list[Message]:
    """The first that were stored after the message `after`; if there is no such message, the very first."""
    with member.reading():
        start = (
            member.db.value("SELECT rowid FROM messages WHERE run_id = ? AND id = ?", member.run, after) or 0
        )
        condition, values = _visible(member)
        query = f"SELECT {COLUMNS} FROM messages WHERE +{condition} AND rowid > ? ORDER BY rowid LIMIT ?"
        return [Message(*row) for row in member.db.execute(query, *values, start, limit)]


def _visible(member: Member) -> tuple[str, list[str]]:
    if member.agent == member.lead():
        return "run_id = ?", [member.run]
    return f"run_id = ? AND {_VISIBLE}", [member.run, member.agent, member.agent, member.run, member.agent]
