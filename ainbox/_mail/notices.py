"""Unread mail, as notices."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from ainbox._core.config import allowlist
from ainbox._core.context import Context
from ainbox._core.mail.inbox import Inbox
from ainbox._core.mail.lookup import where_to_read
from ainbox._core.message import ids
from ainbox._core.message.model import (
    announced_author,
    as_announced,
    is_automatic,
    is_from_person,
    is_question,
)
from ainbox._core.message.storage import Stored, is_short
from ainbox._core.notices import NEXT, PREVIEW_LENGTH, Notice, Triggers
from ainbox._core.shown import mail_key
from ainbox._core.system import clock

from .ranks import rank_of

NEWEST = 200
"""So many get a notice each. Older ones are only counted, so that a huge inbox costs no more."""


def unread_mail(context: Context) -> Iterator[Notice]:
    inbox = Inbox(context)
    names = inbox.names()
    if len(names) > NEWEST and context.settings.from_hook and not context.is_in_next:
        names = inbox.admitted_names(allowlist.admission(context.warn_once))
    oldest = names[:-NEWEST][: NEWEST * context.is_in_next]
    for name in [*oldest, *names[-NEWEST:]]:
        if stored := inbox.load(name, header_only=True):
            yield _notice(context, inbox, stored)
    if older := len(names[len(oldest) : -NEWEST]):
        yield Notice(
            key="mail-backlog",
            kind="backlog",
            sender=None,
            summary=f"{older} older unread",
            command=NEXT,
            at=clock.now() if oldest else clock.from_epoch(0),
            count=older,
            handling=nullcontext,
        )


def triggers(context: Context) -> Triggers:
    return Triggers(paths=(context.workspace.inbox, allowlist.config_path()))


def _notice(context: Context, inbox: Inbox, stored: Stored) -> Notice:
    message = as_announced(stored.message)
    is_whole = message.body == stored.message.body and is_short(stored)
    notice = Notice(
        key=mail_key(message.id),
        id=message.id,
        kind="question" if is_question(stored.message) else "mail",
        sender=message.sender,
        _author=announced_author(message),
        _from_person=is_from_person(stored.message),
        summary=message.subject,
        command=NEXT if is_automatic(message) else f"mailbox reply --id {message.id} --body TEXT",
        at=ids.exact_time(message.sent_at, message.id),
        preview=message.body[:PREVIEW_LENGTH],
        body=message.body if is_whole and not message.encrypted else None,
        rank=rank_of(context, stored.message),
    )
    return replace(notice, handling=partial(_archiving, context, inbox, stored, notice))


@contextmanager
def _archiving(context: Context, inbox: Inbox, stored: Stored, notice: Notice) -> Iterator[Notice | None]:
    with inbox.taking(stored) as message:
        if message is None:
            yield None
            return
        whole = replace(
            notice,
            summary=f"{'(invalid signature) ' * (message.signature == 'invalid')}{message.subject}",
            body=message.body,
            where=where_to_read(context, message, stored.name),
        )
        yield context.retell(message, replace(whole, command="")) if is_automatic(message) else whole
