"""Reading many messages at once."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from . import clock, lookup, names, reading
from .errors import NotFoundError
from .inbox import Presenter
from .message import Message
from .session import Session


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


def selection(sender: str | None, correlation_id: str | None, older_than: str | None) -> Selection:
    return Selection(
        None if sender is None else names.checked_name(sender, "sender"),
        names.thread_name(correlation_id),
        None if older_than is None else clock.moment_past(older_than, "value of --older-than"),
    )


def read_matching(session: Session, wanted: Selection, present: Presenter, *, only_one: bool = False) -> int:
    """Oldest first, each presented before it is archived. Returns how many there were."""
    inbox = reading.fresh_inbox(session)
    candidates = inbox.names(wanted.thread)
    count = 0
    with inbox.taking_many():
        for done, name in enumerate(candidates, 1):
            stored = inbox.load(name)
            if stored and wanted.matches(stored.message) and inbox.take(stored, present):
                count += 1
                if only_one:
                    break
            session.progress("Archiving", done, len(candidates))
    return count


def read_each(session: Session, typed_ids: Iterable[str], present: Presenter) -> None:
    """If one id finds nothing, none is read."""
    inbox = reading.fresh_inbox(session)
    folders = (session.workspace.inbox, session.workspace.archive)
    for message_id in dict.fromkeys([lookup.find(session, typed, folders).message.id for typed in typed_ids]):
        reading.read_by_id(session, inbox, message_id, present)


def nothing_matches(session: Session, wanted: Selection) -> NotFoundError:
    which = "matching " if any(wanted) else ""
    return NotFoundError(
        f"No {which}unread messages for {session.agent}", "`mailbox wait` blocks until one comes."
    )
