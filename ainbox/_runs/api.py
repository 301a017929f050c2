"""Runs, for the features that present others. Reading moves no timestamp; times are epoch milliseconds.

Only databases that the user has named in a command are looked at, and a failure is a `MailboxError`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.system import caches
from ainbox._plugins.search import Document, Source

from . import checkpoint_store, layout, messages, registry
from .checkpoint_text import next_action as next_action
from .database import as_time as as_time
from .database import opened
from .group import execute as execute
from .member import Member
from .messages import Message as Message
from .tasks import Task as Task
from .tasks import headline, listed
from .tasks import open_questions as unanswered


class Run(NamedTuple):
    database: str
    id: str
    label: str
    created_at: int
    closed_at: int | None
    lead: str
    members: list[str]


def runs(mailbox: Mailbox, *, everyones: bool = False) -> list[Run]:
    """This agent's runs, or all that the user knows; oldest first. A bad database is only a warning."""
    agent = None if everyones else mailbox.agent
    found: list[Run] = []
    for database in registry.databases(mailbox.workspace, agent):
        with context_of(mailbox).warn_on_error(f"Skipped the runs in {database}"):
            found += [run for run in _runs_in(database) if agent is None or agent in run.members]
    return sorted(found, key=lambda run: run.created_at)


def tasks(run: Run) -> list[Task]:
    """Each with its owner, state, last activity and latest checkpoint."""
    with _lead(run) as member:
        return listed(member)


def checkpoint_texts(run: Run, tasks: Iterable[Task]) -> dict[str, str]:
    """The latest of each task that has one, by the task's id."""
    with _lead(run) as member:
        return {one.id: checkpoint_store.text_of(member, one.checkpoint) for one in tasks if one.checkpoint}


def open_questions(run: Run) -> list[Message]:
    """Their senders wait for their recipients. A closed run has none."""
    with _lead(run) as member:
        return [] if member.closed_at() else [messages.get(member, one.id) for one in unanswered(member)]


def history(run: Run, limit: int) -> messages.Page:
    """The latest messages, in the order stored."""
    with _lead(run) as member:
        return messages.history(member, None, limit)


def watch_paths(run: Run) -> tuple[str, ...]:
    """Files of which one gets a new timestamp when the run changes."""
    return layout.watch_paths(run.database)


class RunMessages(Source):
    """The messages of a run that one agent may see, for searching."""

    folder = "run"

    def __init__(self, run: Run, agent: str) -> None:
        self.key = f"run {(run.database, run.id, run.created_at)!a}"
        self._run = run
        self._agent = agent
        self._held = ExitStack()

    def stamp(self) -> int | None:
        stamp = max(map(caches.change_stamp, watch_paths(self._run)))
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
            subject=headline(message),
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


def _runs_in(database: str) -> list[Run]:
    with opened(database, "ro") as db, db.reading():
        rows = db.execute("SELECT id, label, created_at FROM runs").fetchall()
        return [
            Run(database, id, label, created_at, member.closed_at(), member.lead(), member.members())
            for id, label, created_at in rows
            for member in [Member(db, id, "")]
        ]


@contextmanager
def _lead(run: Run) -> Iterator[Member]:
    with opened(run.database, "ro") as db, (lead := Member(db, run.id, run.lead)).reading():
        yield lead
