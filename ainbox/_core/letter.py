"""What a sender asks for, checked before anything is stored."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from . import clock, header, message_format, names, text
from .errors import InvalidValueError
from .message import Message

LARGE_BODY_HINT = "Save it in a file and send that file's path."


class Letter(NamedTuple):
    to: list[str]
    subject: str
    body: str
    correlation_id: str | None
    expires_at: datetime | None
    expiry_as_given: str
    """A repeat of `30m` is the same input, though it comes to a later time."""
    in_reply_to: str | None
    fields: dict[str, str]


def compose(
    to: str | Iterable[str],
    subject: str,
    body: str = "",
    *,
    correlation_id: str | None = None,
    expires_at: str | datetime | timedelta | None = None,
    in_reply_to: str | None = None,
    fields: Mapping[str, str] | None = None,
) -> Letter:
    body = text.valid_unicode(body, "body")
    if message_format.body_size(body) > message_format.MAX_BODY:
        raise InvalidValueError("The body is longer than 10 MiB", LARGE_BODY_HINT)
    return Letter(
        to=names.recipients(to),
        subject=text.single_line(subject, "subject"),
        body=message_format.with_final_newline(body),
        correlation_id=text.single_line(correlation_id, "correlation id") if correlation_id else None,
        expires_at=None if expires_at in (None, "") else clock.deadline(expires_at, "expiry"),
        expiry_as_given=str(expires_at),
        in_reply_to=text.single_line(in_reply_to, "id of the answered message") if in_reply_to else None,
        fields={_checked_key(key): _checked_value(key, value) for key, value in (fields or {}).items()},
    )


def _checked_key(key: str) -> str:
    if header.folded_key(key) in message_format.KNOWN_FIELDS:
        raise InvalidValueError(f"The header field {key!r} is reserved", "Choose another name for it.")
    if not key or ":" in key or not key.isprintable() or len(key) > 128:
        raise InvalidValueError(
            f"{text.clip(key)!r} cannot name a header field", "Use letters, digits and _."
        )
    return key


def _checked_value(key: str, value: str) -> str:
    return value if isinstance(value, header.Block) else text.single_line(value, f"field {key!r}")


def addressed(letter: Letter, *, sender: str, to: str, message_id: str, sent_at: datetime) -> Message:
    message = Message(
        id=message_id,
        to=to,
        sender=sender,
        subject=letter.subject,
        sent_at=sent_at,
        body=letter.body,
        correlation_id=letter.correlation_id,
        expires_at=letter.expires_at,
        in_reply_to=letter.in_reply_to,
        fields=letter.fields,
    )
    if text.utf8_size(message_format.render_header(message)) > header.MAX_HEADER:
        raise InvalidValueError("The header is longer than 64 KiB", "Move the long text into the body.")
    return message
