"""Choosing the mail that `list`, `read` and `archive` hand out."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from ainbox._core.context import Context
from ainbox._core.errors import NotFoundError
from ainbox._core.exchange import presence
from ainbox._core.message import names
from ainbox._core.message.model import Message
from ainbox._core.shown import Shown, mail_key
from ainbox._core.system import clock
from ainbox._core.system.text import clip

from . import lookup
from .inbox import Inbox, Presenter
from .sync import pull


def fresh_inbox(context: Context) -> Inbox:
    """The inbox after a pull. An exchange that is out of reach costs only a warning."""
    context.defer(partial(presence.announce, context))
    with context.warn_on_error("New mail was not pulled"):
        pull(context)
    inbox = Inbox(context)
    inbox.expire()
    return inbox


def read_oldest(context: Context, inbox: Inbox, thread: str | None, present: Presenter) -> Message:
    for stored in inbox.unread(thread=thread):
        if thread in (None, stored.message.correlation_id) and (message := inbox.take(stored, present)):
            return message
    inbox.expire()
    which = "" if thread is None else f" with the correlation id {clip(thread)!r}"
    raise NotFoundError(
        f"No unread messages{which} for {context.agent}", "`mailbox wait` blocks until one comes."
    )


def read_by_id(context: Context, inbox: Inbox, wanted: str, present: Presenter) -> Message:
    """A message that was read before is presented again."""
    workspace = context.workspace
    stored = lookup.find(context, wanted, (workspace.inbox, workspace.archive))
    if os.path.dirname(stored.place) == workspace.inbox:
        if message := inbox.take(stored, present, patient=True):
            return message
        stored = lookup.find(context, stored.message.id, (workspace.archive,))
    present(stored.message)
    return stored.message


def archive_if_shown(context: Context, answered: Message) -> None:
    """Mail that a hook has shown whole and that has its answer needs no further call."""
    if mail_key(answered.id) in Shown(context, "hook"):
        with context.ignoring_errors():
            read_by_id(context, Inbox(context), answered.id, lambda _: None)


class NoRoom(Exception):
    """Raised by a presenter that can show no more. This message and those after it stay unread."""


class Tally(NamedTuple):
    read: int
    left: int = 0
    """How many more there were when the room ran out."""


class Selection(NamedTuple):
    sender: str | None
    thread: str | None
    before: datetime | None

    def matches(self, message: Message) -> bool:
        return (
            self.sender in (None, message.sender)
            and self.thread in (None, message.correlation_id)
            and (self.before is None or message.sent_at < self.before)
        )


def selection(
    context: Context, sender: str | None, correlation_id: str | None, older_than: str | None
) -> Selection:
    return Selection(
        None if sender is None else context.agent_named(sender, "sender"),
        names.thread_name(correlation_id),
        None if older_than is None else clock.moment_past(older_than, "value of --older-than"),
    )


def read_matching(
    context: Context, wanted: Selection, present: Presenter, *, only_one: bool = False
) -> Tally:
    """Oldest first, each presented before it is archived."""
    inbox = fresh_inbox(context)
    candidates = inbox.names(wanted.thread)
    count = 0
    with inbox.taking_many():
        for index, name in enumerate(candidates):
            stored = inbox.load(name)
            try:
                count += bool(stored and wanted.matches(stored.message) and inbox.take(stored, present))
            except NoRoom:
                return Tally(count, _count_matching(inbox, candidates[index:], wanted))
            if count and only_one:
                break
            context.progress("Archiving", index + 1, len(candidates))
    return Tally(count)


def _count_matching(inbox: Inbox, candidates: list[str], wanted: Selection) -> int:
    if wanted.sender is None and wanted.before is None:
        return len(candidates)  # The index has chosen them, so no file need be opened.
    headers = (inbox.load(name, header_only=True) for name in candidates)
    return sum(wanted.matches(stored.message) for stored in headers if stored)


def read_each(context: Context, typed_ids: Iterable[str], present: Presenter) -> Tally:
    """If one id finds nothing, none is read."""
    inbox = fresh_inbox(context)
    folders = (context.workspace.inbox, context.workspace.archive)
    found = dict.fromkeys([lookup.find(context, typed, folders).message.id for typed in typed_ids])
    for count, message_id in enumerate(found):
        try:
            read_by_id(context, inbox, message_id, present)
        except NoRoom:
            return Tally(count, len(found) - count)
    return Tally(len(found))


def nothing_matches(context: Context, wanted: Selection) -> NotFoundError:
    which = "matching " if any(wanted) else ""
    return NotFoundError(
        f"No {which}unread messages for {context.agent}", "`mailbox wait` blocks until one comes."
    )
