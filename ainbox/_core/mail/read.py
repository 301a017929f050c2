"""Choosing the mail that `list`, `read` and `archive` hand out."""

from __future__ import annotations

import os
from functools import partial

from ainbox._core import presence
from ainbox._core.context import Session
from ainbox._core.errors import NotFoundError
from ainbox._core.message.model import Message
from ainbox._core.system.text import clip

from .inbox import Inbox, Presenter
from .pulling import pull


def fresh_inbox(session: Session) -> Inbox:
    """The inbox after a pull. An exchange that is out of reach costs only a warning."""
    session.soon(partial(presence.announce, session))
    with session.carrying_on("New mail was not pulled"):
        pull(session)
    inbox = Inbox(session)
    inbox.expire()
    return inbox


def read_oldest(session: Session, inbox: Inbox, thread: str | None, present: Presenter) -> Message:
    for stored in inbox.unread(thread=thread):
        if thread in (None, stored.message.correlation_id) and (message := inbox.take(stored, present)):
            return message
    inbox.expire()
    which = "" if thread is None else f" with the correlation id {clip(thread)!r}"
    raise NotFoundError(
        f"No unread messages{which} for {session.agent}", "`mailbox wait` blocks until one comes."
    )


def read_by_id(session: Session, inbox: Inbox, wanted: str, present: Presenter) -> Message:
    """A message that was read before is presented again."""
    from . import lookup

    workspace = session.workspace
    stored = lookup.find(session, wanted, (workspace.inbox, workspace.archive))
    if os.path.dirname(stored.place) == workspace.inbox:
        if message := inbox.take(stored, present, patient=True):
            return message
        stored = lookup.find(session, stored.message.id, (workspace.archive,))
    present(stored.message)
    return stored.message
