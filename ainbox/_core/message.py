"""A message as a value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from . import clock, ids
from .names import DEAD_LETTERS


@dataclass(frozen=True, kw_only=True)
class Message:
    """One letter to one agent. Times are UTC; `fields` holds the header fields not named here."""

    id: str
    to: str
    sender: str
    subject: str
    sent_at: datetime
    body: str = ""
    received_at: datetime | None = None
    read_at: datetime | None = None
    correlation_id: str | None = None
    expires_at: datetime | None = None
    in_reply_to: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)


def file_name(message: Message) -> str:
    return ids.file_name(message.sent_at, message.id)


def thread_of(message: Message) -> str:
    return message.correlation_id or message.id


def expiry_of(message: Message) -> datetime | None:
    return None if message.to == DEAD_LETTERS else message.expires_at


def is_expired(message: Message) -> bool:
    expiry = expiry_of(message)
    return expiry is not None and expiry <= clock.now()


def is_expiry_notice(message: Message) -> bool:
    return message.to == DEAD_LETTERS and message.fields.get("message_type") == "expired"


def same_letter(one: Message, other: Message) -> bool:
    """Whether two files are copies of one message, whatever each has been through."""
    if (one.id, one.to, one.sender, one.subject) != (other.id, other.to, other.sender, other.subject):
        return False
    # Notices quote the copy that their maker found, and AInbox 0.2 trims a body when it moves one.
    return is_expiry_notice(one) or one.body.strip() == other.body.strip()


def summary_json(message: Message) -> dict[str, Any]:
    return {
        "id": message.id,
        "from": message.sender,
        "to": message.to,
        "subject": message.subject,
        "sent_at": clock.format_time(message.sent_at),
        "correlation_id": message.correlation_id,
        "expires_at": clock.format_optional(message.expires_at),
    }


def full_json(message: Message) -> dict[str, Any]:
    return {
        **summary_json(message),
        "received_at": clock.format_optional(message.received_at),
        "read_at": clock.format_optional(message.read_at),
        "in_reply_to": message.in_reply_to,
        "fields": dict(message.fields),
        "body": message.body,
    }
