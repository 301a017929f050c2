"""Replacing an expired message by a notice to `dlq`."""

from __future__ import annotations

from collections.abc import Sequence

from ainbox._core.context import Context
from ainbox._core.message import ids
from ainbox._core.message.format import with_final_newline
from ainbox._core.message.model import EXPIRY_SENDER, Message
from ainbox._core.message.names import DEAD_LETTERS
from ainbox._core.message.storage import ID_TAKEN, Stored
from ainbox._core.system import clock
from ainbox._core.system.text import clip

# The notice has the subject twice, and its header must stay within the limit too.
_LONGEST_COPIED_VALUE = 2000


def notice_for(stored: Stored) -> Message:
    """It depends only on the original, so every process makes the same notice, at any time."""
    original = stored.message
    expired_at = original.expires_at or original.sent_at
    subject = clip(original.subject, _LONGEST_COPIED_VALUE)
    return Message(
        id=ids.derived_id("expired", original.id, original.to, original.sender),
        to=DEAD_LETTERS,
        sender=EXPIRY_SENDER,
        subject=f"Expired: {subject}".rstrip(),
        sent_at=max(expired_at, original.sent_at),
        correlation_id=clip(original.correlation_id or f"expired:{original.id}", _LONGEST_COPIED_VALUE),
        fields={
            "message_type": "expired",
            "original_id": original.id,
            "original_to": clip(original.to, _LONGEST_COPIED_VALUE),
            "original_from": clip(original.sender, _LONGEST_COPIED_VALUE),
            "original_subject": subject,
            "original_expires_at": clock.format_time(expired_at),
        },
        body=f"This message expired before it was read:\n\n{with_final_newline(stored.text)}",
    )


def publish_notices(context: Context, expired: Sequence[Stored]) -> list[Stored]:
    """Returns the originals that may now be removed."""
    notices = [notice_for(stored) for stored in expired]
    refused = context.exchange.publish(notices) if notices else []
    replaced = []
    for stored, notice in zip(expired, notices, strict=True):
        if notice in refused:
            context.report_damage(stored.place, ID_TAKEN)
        else:
            replaced.append(stored)
    return replaced
