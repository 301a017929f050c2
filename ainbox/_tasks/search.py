"""A project's tasks as a source for `search`: title, body, checkpoint, result and verdict."""

from __future__ import annotations

from collections.abc import Collection

from ainbox import Mailbox, MailboxError
from ainbox.plugin import Document, Source, protections, warn

from .model import FINISHED, Plan, moment
from .store import Store


def sources(mailbox: Mailbox) -> list[Source]:
    """Mail can be searched while the exchange is out of reach."""
    try:
        store = Store(mailbox)
        record = None if "require_signed" in protections(mailbox) else store.record()
        return [_Tasks(store, store.plan_in(record), record.place)] if record else []
    except MailboxError as error:
        warn(mailbox, f"Tasks were not searched: {error}")
        return []


def sources_of(mailbox: Mailbox, plans: Collection[str]) -> list[Source]:
    stores = (Store(mailbox, key) for key in plans)
    return [_Tasks(one, one.plan_in(record), record.place) for one in stores if (record := one.record())]


class _Tasks(Source):
    """An open task's name ends in the step that last changed it, so a change is a new document."""

    folder = "task"

    def __init__(self, store: Store, plan: Plan, place: str) -> None:
        self.key = f"tasks {place}"
        self._store = store
        self._plan = plan
        self._place = place

    def stamp(self) -> int:
        return int(self._plan.step)

    def names(self) -> list[str]:
        entries = self._store.everything(self._plan)
        return [one.id if one.state in FINISHED else f"{one.id} {one.step}" for one in entries]

    def load(self, name: str) -> Document | None:
        if (entry := self._plan.get(name.partition(" ")[0])) is None:
            return None
        texts = [entry.body, *(one.body for one in (entry.checkpoint, entry.result, entry.verdict) if one)]
        return Document(
            id=entry.id,
            sender=entry.creator,
            recipient=entry.owner or "",
            subject=f"{entry.key}: {entry.title}" if entry.key else entry.title,
            body="\n".join(map(self._store.text, texts)),
            at=moment(entry.created),
            correlation_id=None,
            place=self._place,
        )
