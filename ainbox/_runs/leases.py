"""Receiving: what is available, and the lease under which one claimer handles a message."""

from __future__ import annotations

import math
import os

from ainbox._core.errors import ConflictError

from . import messages, tasks
from .member import Member
from .messages import Message

LONGEST_SECONDS = 3600
# A lease with more time left was written by a clock that was ahead, and counts as expired.
_MOST_MS_LEFT = (LONGEST_SECONDS + 300) * 1000

# A task that was handed over before its ack stays as it was, but is offered to nobody.
_IS_UNACKED = """state != 'acked' AND NOT EXISTS (
    SELECT 1 FROM ainbox_handoffs AS later WHERE later.run_id = messages.run_id AND replaced_id = messages.id
)"""
_INCOMING = f"run_id = ? AND recipient_id = ? AND {_IS_UNACKED}"
_IS_FREE = f"(state = 'pending' OR lease_until - ? NOT BETWEEN 1 AND {_MOST_MS_LEFT})"
# CROSS JOIN fixes the order: there are few handoffs, and there may be many messages.
_HANDOFFS = f"""
    SELECT id FROM ainbox_handoffs AS handoff CROSS JOIN messages
        ON messages.run_id = handoff.run_id AND id IN (message_id, stop_id)
    WHERE handoff.run_id = ? AND +recipient_id = ? AND {_IS_UNACKED} AND {_IS_FREE}
    ORDER BY messages.rowid
"""


def handoff_ids(member: Member) -> list[str]:
    """The available messages that hand a task to this agent, or take one from it."""
    return [id for (id,) in member.db.execute(_HANDOFFS, member.run, member.agent, member.db.now)]


def available_ids(member: Member, limit: int) -> list[str]:
    """Oldest first, except that a handoff changes what all other messages mean, and so comes before them."""
    query = f"SELECT id FROM messages WHERE {_INCOMING} AND {_IS_FREE} ORDER BY created_at, rowid LIMIT ?"
    oldest = [id for (id,) in member.db.execute(query, member.run, member.agent, member.db.now, limit)]
    return list(dict.fromkeys([*handoff_ids(member), *oldest]))[:limit]


def available(member: Member, limit: int) -> list[Message]:
    return [messages.get(member, id) for id in available_ids(member, limit)]


def is_available(member: Member, id: str) -> bool:
    query = f"SELECT 1 FROM messages WHERE {_INCOMING} AND {_IS_FREE} AND id = ?"
    return bool(member.db.value(query, member.run, member.agent, member.db.now, id))


def available_by_sender(member: Member) -> dict[str, int]:
    query = f"SELECT sender_id, count(*) FROM messages WHERE {_INCOMING} AND {_IS_FREE} GROUP BY sender_id"
    return dict(member.db.execute(query, member.run, member.agent, member.db.now).fetchall())


def next_expiry(member: Member) -> int | None:
    query = f"SELECT min(lease_until) FROM messages WHERE {_INCOMING} AND NOT {_IS_FREE}"
    moment: int | None = member.db.value(query, member.run, member.agent, member.db.now)
    return moment


def counts(member: Member) -> dict[str, int]:
    query = f"SELECT count(*), total({_IS_FREE}) FROM messages WHERE {_INCOMING}"
    unacked, free = member.db.execute(query, member.db.now, member.run, member.agent).fetchone()
    query = "SELECT count(*) FROM messages WHERE run_id = ? AND recipient_id = ? AND state = 'acked'"
    acked = member.db.value(query, member.run, member.agent)
    return {"available": int(free), "leased": unacked - int(free), "acked": acked}


def claim(member: Member, id: str | None, seconds: int) -> Message | None:
    with member.writing():
        if id is None:
            return next((take(member, first, seconds) for first in available(member, 1)), None)
        message = messages.incoming(member, id)
        if message.type == "task":
            tasks.get_unless_handed_over(member, id)
        return take(member, message, seconds)


def ack(member: Member, id: str, token: str) -> Message:
    with member.writing():
        return acknowledge(member, messages.incoming(member, id), token)


def renew(member: Member, id: str, token: str, seconds: int) -> Message:
    with member.writing():
        message = messages.incoming(member, id)
        _check_lease(member, message, token)
        until = max(message.lease_until or 0, member.db.now + seconds * 1000)
        return _save(member, message._replace(lease_until=until))


def take(member: Member, message: Message, seconds: int) -> Message:
    """`claim`, as one step of the caller's transaction."""
    if message.state == "acked":
        raise ConflictError(f"{member.agent!r} has acked {message.id} already", "`status --id` shows it.")
    if left := _lease_left(member, message):
        raise ConflictError(
            f"{member.agent!r} holds a lease on {message.id} for {math.ceil(left / 1000)} s more",
            "If that is you, go on with its token; else leave it until the lease runs out.",
        )
    leased = message._replace(
        state="leased",
        lease_token=os.urandom(16).hex(),
        lease_until=member.db.now + seconds * 1000,
        attempts=message.attempts + 1,
    )
    return _save(member, leased)


def acknowledge(member: Member, message: Message, token: str) -> Message:
    """`ack`, as one step of the caller's transaction."""
    if message.state == "acked" and message.lease_token == token:
        return message
    _check_lease(member, message, token)
    return _save(member, message._replace(state="acked", lease_until=None, acked_at=member.db.now))


def _lease_left(member: Member, message: Message) -> int:
    left = (message.lease_until or 0) - member.db.now
    return left if message.state == "leased" and 0 < left <= _MOST_MS_LEFT else 0


def _check_lease(member: Member, message: Message, token: str) -> None:
    if message.state == "acked":
        raise ConflictError(f"The message {message.id} is acked already", "It needs no lease any more.")
    hint = "Check `status --id`, and claim it anew."
    if message.lease_token != token:
        raise ConflictError(f"That is not the current lease token of {message.id}", hint)
    if not _lease_left(member, message):
        raise ConflictError(f"The lease on {message.id} has run out", hint)


def _save(member: Member, message: Message) -> Message:
    member.db.execute(
        "UPDATE messages SET state = ?, lease_token = ?, lease_until = ?, attempts = ?, acked_at = ? "
        "WHERE run_id = ? AND id = ?",
        *(message.state, message.lease_token, message.lease_until, message.attempts, message.acked_at),
        *(member.run, message.id),
    )
    return message
