"""A message as a value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from ainbox._core.system import clock

from . import ids
from .header import folded_key
from .names import DEAD_LETTERS

SIGNATURE_FIELD = "signature"
SEALED_FIELD = "encrypted"
SEALED_WITH = "age"
SEALED_SUBJECT = "(encrypted)"
MARKS = (SIGNATURE_FIELD, SEALED_FIELD)
"""Fields that only AInbox sets. A reader is shown the result of our own checks, so none can be forged."""
CREATOR_FIELD = "created_by"
"""In automatic mail, the agent on whose behalf it was sent."""
EXPIRY_SENDER = "mailbox-expiry"
AUTOMATIC_SENDERS = ("mailbox-ballots",)
"""Reserved by the file format, so the rules for them hold whichever plugins are loaded."""
OWN_SENDERS = (*AUTOMATIC_SENDERS, EXPIRY_SENDER)
"""Unsigned mail in these names passes checks that an agent's does not, so it never comes from an outbox."""
QUESTION_FIELD = "reply_expected"
URGENT_FIELD = "urgent"
PERSON_FIELD = "ainbox_written_by"
ROUTE_FIELDS = ("ainbox_from", "ainbox_to")


class Route(NamedTuple):
    """Addresses that tell agents of one name apart; see `exchange/namesakes.py`. Either may be empty."""

    origin: str = ""
    destination: str = ""

    @property
    def fields(self) -> dict[str, str]:
        return {key: address for key, address in zip(ROUTE_FIELDS, self, strict=True) if address}


@dataclass(frozen=True, kw_only=True)
class Message:
    """One message to one agent. Times are UTC; `fields` holds the header fields not named here."""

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
    signature: str | None = None
    """`verified`, `unsigned`, `invalid` or `unchecked`. None if neither sender nor reader uses signatures."""
    encrypted: bool = False
    """Whether it is stored and carried encrypted."""
    _route: Route = field(default=Route(), compare=False, repr=False)


def file_name(message: Message) -> str:
    return ids.file_name(message.sent_at, message.id)


def thread_of(message: Message) -> str:
    return message.correlation_id or message.id


def expiry_of(message: Message) -> datetime | None:
    return None if message.to == DEAD_LETTERS else message.expires_at


def is_expired(message: Message) -> bool:
    expiry = expiry_of(message)
    return expiry is not None and expiry <= clock.now()


def is_question(message: Message) -> bool:
    return message.fields.get(QUESTION_FIELD) == "true"


def is_urgent(message: Message) -> bool:
    return message.fields.get(URGENT_FIELD) == "true"


def with_person_mark(message: Message) -> Message:
    return replace(message, fields={**message.fields, PERSON_FIELD: _person_mark(message)})


def is_from_person(message: Message) -> bool:
    """Whether the person in charge wrote it, outside any host's session."""
    mark = message.fields.get(PERSON_FIELD)
    return mark is not None and mark == _person_mark(message) and message.signature != "invalid"


def _person_mark(message: Message) -> str:
    """It fits one message alone, since 0.3.0 copies any field from a draft into new mail."""
    return f"the person in charge ({ids.digest(message.id, message.sender, message.to)[:8]})"


def without_person_mark(message: Message) -> Message:
    fields = {key: value for key, value in message.fields.items() if folded_key(key) != PERSON_FIELD}
    return message if len(fields) == len(message.fields) else replace(message, fields=fields)


def retraction_key(message_id: str) -> str:
    return f"retraction of {message_id}"


def is_retraction(message: Message) -> bool:
    """Its id says so, since that can be read while it is sealed."""
    if not (message.in_reply_to and (is_urgent(message) or is_sealed(message) or message.encrypted)):
        return False
    return message.id == ids.derived_id(message.sender, message.to, retraction_key(message.in_reply_to))


def is_expiry_notice(message: Message) -> bool:
    is_ours = (message.sender, message.to) == (EXPIRY_SENDER, DEAD_LETTERS)
    return is_ours and message.fields.get("message_type") == "expired"


def is_automatic(message: Message) -> bool:
    """Written by AInbox on an agent's behalf. That is never signed, so signed mail is an agent's own."""
    return message.sender in AUTOMATIC_SENDERS and message.signature in (None, "unsigned")


def author_of(message: Message) -> str:
    """The agent who answers for a message: its sender, or the one behind automatic mail."""
    return message.fields.get(CREATOR_FIELD, message.sender) if is_automatic(message) else message.sender


def announced_author(message: Message) -> str | None:
    """The name to look for in the allowlist. None for automatic mail on the recipient's own behalf."""
    author = author_of(message)
    return None if is_automatic(message) and author == message.to else author


def is_marked(message: Message) -> bool:
    return any(folded_key(key) in MARKS for key in message.fields)


def without_marks(message: Message) -> Message:
    fields = {key: value for key, value in message.fields.items() if folded_key(key) not in MARKS}
    return replace(message, fields=fields)


def signature_in(message: Message) -> str | None:
    return _mark(message, SIGNATURE_FIELD)


def is_sealed(message: Message) -> bool:
    return _mark(message, SEALED_FIELD) == SEALED_WITH


def _mark(message: Message, name: str) -> str | None:
    return next((value for key, value in message.fields.items() if folded_key(key) == name), None)


def as_announced(message: Message) -> Message:
    """The message as a notice may quote it. A host may store notices, so they hold no secret."""
    if message.encrypted:
        message = replace(message, subject=SEALED_SUBJECT, body="", fields={})
    if is_automatic(message):  # The rest may quote agents who are not on the allowlist.
        message = replace(message, body=message.body.partition("\n")[0])
    if message.signature == "invalid":
        message = replace(message, subject=f"(invalid signature) {message.subject}")
    return message


def protection_json(message: Message) -> dict[str, Any]:
    """Absent where there is nothing to say, since a model pays for every key."""
    states = {SIGNATURE_FIELD: message.signature, SEALED_FIELD: message.encrypted}
    return {key: value for key, value in states.items() if value}


def is_same_message(one: Message, other: Message) -> bool:
    """Whether two files are copies of one message, even if only one has been delivered or read."""
    if (one.id, one.to, one.sender, one.subject) != (other.id, other.to, other.sender, other.subject):
        return False
    # Expiry notices may quote different copies, and AInbox 0.2 trims a body when it moves one.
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
        **protection_json(message),
        **({"from_person": True} if is_from_person(message) else {}),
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
