"""Receiving: what is available, and the lease under which one claimer handles a message."""

from __future__ import annotations

import os

from ainbox._core.errors import ConflictError

from . import messages
from .member import Seat
from .messages import Message

LONGEST_SECONDS = 3600
# A lease with more left was written under a clock that was ahead, and counts as run out.
_MOST_MS_LEFT = (LONGEST_SECONDS + 300) * 1000

# A task that was handed over before its ack stays as it was, but is offered to nobody.
_IS_UNSETTLED = """state != 'acked' AND NOT EXISTS (
    SELECT 1 FROM ainbox_handoffs AS later WHERE later.run_id = messages.run_id AND replaced_id = messages.id
)"""
_INCOMING = f"run_id = ? AND recipient_id = ? AND {_IS_UNSETTLED}"
_IS_FREE = f"(state = 'pending' OR lease_until - ? NOT BETWEEN 1 AND {_MOST_MS_LEFT})"
# CROSS JOIN fixes the order: there are few handoffs, and there may be many messages.
_HANDOFFS = f"""
    SELECT id FROM ainbox_handoffs AS handoff CROSS JOIN messages
        ON messages.run_id = handoff.run_id AND id IN (message_id, stop_id)
    WHERE handoff.run_id = ? AND +recipient_id = ? AND {_IS_UNSETTLED} AND {_IS_FREE}
    ORDER BY messages.rowid
"""


def handoff_ids(seat: Seat) -> list[str]:
    """The available messages that hand a task to this agent, or take one from it."""
    return [id for (id,) in seat.db.execute(_HANDOFFS, seat.run, seat.agent, seat.db.now)]


def available_ids(seat: Seat, limit: int) -> list[str]:
    """Oldest first, except that a handoff changes what all other messages mean, and so comes before them."""
    query = f"SELECT id FROM messages WHERE {_INCOMING} AND {_IS_FREE} ORDER BY created_at, rowid LIMIT ?"
    oldest = [id for (id,) in seat.db.execute(query, seat.run, seat.agent, seat.db.now, limit)]
    return list(dict.fromkeys([*handoff_ids(seat), *oldest]))[:limit]


def available(seat: Seat, limit: int) -> list[Message]:
    return [messages.get(seat, id) for id in available_ids(seat, limit)]


def available_by_sender(seat: Seat) -> dict[str, int]:
    query = f"SELECT sender_id, count(*) FROM messages WHERE {_INCOMING} AND {_IS_FREE} GROUP BY sender_id"
    return dict(seat.db.execute(query, seat.run, seat.agent, seat.db.now).fetchall())


def next_lapse(seat: Seat) -> int | None:
    query = f"SELECT min(lease_until) FROM messages WHERE {_INCOMING} AND NOT {_IS_FREE}"
    moment: int | None = seat.db.value(query, seat.run, seat.agent, seat.db.now)
    return moment


def counts(seat: Seat) -> dict[str, int]:
    query = f"SELECT count(*), total({_IS_FREE}) FROM messages WHERE {_INCOMING}"
    unacked, free = seat.db.execute(query, seat.db.now, seat.run, seat.agent).fetchone()
    query = "SELECT count(*) FROM messages WHERE run_id = ? AND recipient_id = ? AND state = 'acked'"
    acked = seat.db.value(query, seat.run, seat.agent)
    return {"available": int(free), "leased": unacked - int(free), "acked": acked}


def claim(seat: Seat, id: str | None, seconds: int) -> Message | None:
    with seat.writing():
        if id is None:
            return next((take(seat, first, seconds) for first in available(seat, 1)), None)
        message = messages.incoming(seat, id)
        if message.type == "task":
            from . import tasks

            tasks.get_unless_lost(seat, id)
        return take(seat, message, seconds)


def ack(seat: Seat, id: str, token: str) -> Message:
    with seat.writing():
        return settle(seat, messages.incoming(seat, id), token)


def renew(seat: Seat, id: str, token: str, seconds: int) -> Message:
    with seat.writing():
        message = messages.incoming(seat, id)
        _check_lease(seat, message, token)
        until = max(message.lease_until or 0, seat.db.now + seconds * 1000)
        return _save(seat, message._replace(lease_until=until))


def take(seat: Seat, message: Message, seconds: int) -> Message:
    """`claim`, as one step of the caller's transaction."""
    if message.state == "acked":
        raise ConflictError(f"{seat.agent!r} has acked {message.id} already", "`status --id` shows it.")
    if left := _lease_left(seat, message):
        raise ConflictError(
            f"{seat.agent!r} holds a lease on {message.id} for {-(-left // 1000)} s more",
            "If that is you, go on with its token; else leave it until the lease runs out.",
        )
    leased = message._replace(
        state="leased",
        lease_token=os.urandom(16).hex(),
        lease_until=seat.db.now + seconds * 1000,
        attempts=message.attempts + 1,
    )
    return _save(seat, leased)


def settle(seat: Seat, message: Message, token: str) -> Message:
    """`ack`, as one step of the caller's transaction."""
    if message.state == "acked" and message.lease_token == token:
        return message
    _check_lease(seat, message, token)
    return _save(seat, message._replace(state="acked", lease_until=None, acked_at=seat.db.now))


def _lease_left(seat: Seat, message: Message) -> int:
    left = (message.lease_until or 0) - seat.db.now
    return left if message.state == "leased" and 0 < left <= _MOST_MS_LEFT else 0


def _check_lease(seat: Seat, message: Message, token: str) -> None:
    if message.state == "acked":
        raise ConflictError(f"The message {message.id} is acked already", "It needs no lease any more.")
    hint = "Check `status --id`, and claim it anew."
    if message.lease_token != token:
        raise ConflictError(f"That is not the current lease token of {message.id}", hint)
    if not _lease_left(seat, message):
        raise ConflictError(f"The lease on {message.id} has run out", hint)


def _save(seat: Seat, message: Message) -> Message:
    seat.db.execute(
        "UPDATE messages SET state = ?, lease_token = ?, lease_until = ?, attempts = ?, acked_at = ? "
        "WHERE run_id = ? AND id = ?",
        *(message.state, message.lease_token, message.lease_until, message.attempts, message.acked_at),
        *(seat.run, message.id),
    )
    return message
