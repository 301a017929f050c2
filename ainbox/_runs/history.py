"""Reading messages back. A lead sees all; a teammate its own, and the threads of the tasks it was given."""

from __future__ import annotations

from typing import NamedTuple

from . import messages
from .member import Seat
from .messages import COLUMNS, Message

_VISIBLE = """(sender_id = ? OR recipient_id = ? OR thread_id IN (
    SELECT thread_id FROM messages WHERE run_id = ? AND recipient_id = ? AND type = 'task'
))"""


class Page(NamedTuple):
    messages: list[Message]
    omitted: int
    """How many older ones the limit left out."""


def visible_ids(seat: Seat, thread: str | None = None) -> list[str]:
    """Oldest first. The caller holds the transaction."""
    condition, values = _visible(seat)
    if thread is not None:
        messages.check_thread(seat, thread)
        condition, values = f"{condition} AND thread_id = ?", [*values, thread]
    query = f"SELECT id FROM messages WHERE {condition} ORDER BY +rowid"
    return [id for (id,) in seat.db.execute(query, *values)]


def find(seat: Seat, id: str) -> Message | None:
    """The caller holds the transaction."""
    condition, values = _visible(seat)
    row = seat.db.execute(
        f"SELECT {COLUMNS} FROM messages WHERE {condition} AND id = ?", *values, id
    ).fetchone()
    return Message(*row) if row else None


def latest(seat: Seat, thread: str | None, limit: int) -> Page:
    with seat.reading():
        ids = visible_ids(seat, thread)
        return Page([messages.get(seat, id) for id in ids[-limit:]], max(0, len(ids) - limit))


def following(seat: Seat, after: str | None, limit: int) -> list[Message]:
    """The first that were stored after the message `after`; if there is no such message, the very first."""
    with seat.reading():
        start = seat.db.value("SELECT rowid FROM messages WHERE run_id = ? AND id = ?", seat.run, after) or 0
        condition, values = _visible(seat)
        query = f"SELECT {COLUMNS} FROM messages WHERE +{condition} AND rowid > ? ORDER BY rowid LIMIT ?"
        return [Message(*row) for row in seat.db.execute(query, *values, start, limit)]


def _visible(seat: Seat) -> tuple[str, list[str]]:
    if seat.agent == seat.lead():
        return "run_id = ?", [seat.run]
    return f"run_id = ? AND {_VISIBLE}", [seat.run, seat.agent, seat.agent, seat.run, seat.agent]
