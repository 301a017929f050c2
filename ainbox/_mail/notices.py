"""Unread mail, as notices."""

from __future__ import annotations

from collections.abc import Iterator

from ainbox._core.config import allowlist
from ainbox._core.context import Context
from ainbox._core.mail.inbox import Inbox
from ainbox._core.message.model import announced_author, as_announced, is_question
from ainbox._core.notices import PREVIEW_LENGTH, Notice
from ainbox._core.system import clock

NEWEST = 200
"""So many get a notice each. Older ones are only counted, so that a huge inbox costs no more."""


def unread_mail(context: Context) -> Iterator[Notice]:
    inbox = Inbox(context)
    names = inbox.names()
    if len(names) > NEWEST and context.settings.from_hook:
        names = inbox.admitted_names(allowlist.admission(context.warn_once))
    for name in names[-NEWEST:]:
        if stored := inbox.load(name, header_only=True):
            message = as_announced(stored.message)
            yield Notice(
                key=f"mail:{message.id}",
                kind="question" if is_question(stored.message) else "mail",
                sender=announced_author(message),
                summary=message.subject,
                command=f"mailbox read --id {message.id}",
                at=message.sent_at,
                preview=message.body[:PREVIEW_LENGTH],
            )
    if older := len(names[:-NEWEST]):
        yield Notice(
            key="mail-backlog",
            kind="backlog",
            sender=None,
            summary=f"{older} older unread",
            command="mailbox read",
            at=clock.from_epoch(0),
            count=older,
        )
