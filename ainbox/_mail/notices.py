"""Unread mail, as notices."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.inbox import Inbox
from .._core.notices import Notice
from .._core.session import Session

PREVIEW_LENGTH = 280


def unread_mail(session: Session) -> Iterator[Notice]:
    for stored in Inbox(session).unread():
        message = stored.message
        yield Notice(
            key=f"mail:{message.id}",
            kind="mail",
            sender=message.sender,
            summary=message.subject,
            command=f"mailbox read --id {message.id}",
            at=message.sent_at,
            preview=message.body[:PREVIEW_LENGTH],
        )
