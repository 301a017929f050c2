"""The messages of a run that one agent may see, for `search`."""

from __future__ import annotations

from contextlib import ExitStack
from functools import cached_property

from ainbox._api import Mailbox
from ainbox._core.system import caches
from ainbox._plugins.search import Document, Source

from . import layout, messages, tasks
from .api import Run, runs
from .database import as_time, opened
from .member import Member


def sources(mailbox: Mailbox) -> list[Source]:
    return [_RunMessages(run, mailbox.agent) for run in runs(mailbox)]


class _RunMessages(Source):
    folder = "run"

    def __init__(self, run: Run, agent: str) -> None:
        self.key = f"run {(run.database, run.id, run.created_at)!a}"
        self._run = run
        self._agent = agent
        self._held = ExitStack()

    def stamp(self) -> int | None:
        stamp = max(map(caches.change_stamp, layout.watch_paths(self._run.database)))
        return stamp if caches.is_settled(stamp) else None

    def names(self) -> list[str]:
        with self._member.reading():
            return messages.visible_ids(self._member)

    def load(self, name: str) -> Document | None:
        with self._member.reading():
            message = messages.find_visible(self._member, name)
        if message is None:
            return None
        return Document(
            id=message.id,
            sender=message.sender_id,
            recipient=message.recipient_id,
            subject=tasks.headline(message),
            body=message.body,
            at=as_time(message.created_at),
            correlation_id=message.thread_id,
            place=self._run.database,
            run=self._run.id,
        )

    def close(self) -> None:
        self._held.close()

    @cached_property
    def _member(self) -> Member:
        """One connection for all documents."""
        return Member(self._held.enter_context(opened(self._run.database, "ro")), self._run.id, self._agent)
