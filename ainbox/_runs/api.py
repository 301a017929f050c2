"""Runs, for the features that present others. Reading moves no timestamp; times are epoch milliseconds.

Only databases that the user has named in a command are looked at, and a failure is a `MailboxError`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ainbox._api import Mailbox, context_of

from . import command_lines, layout, registry
from .database import opened
from .group import execute as execute
from .member import Member
from .messages import Message, get, history_after
from .tasks import Task, listed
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
    with _member(run) as member, member.reading():
        return listed(member)


def open_questions(run: Run) -> list[Message]:
    """Their senders wait for their recipients. A closed run has none."""
    with _member(run) as member, member.reading():
        return [] if member.closed_at() else [get(member, question.id) for question in unanswered(member)]


def messages(
    run: Run, agent: str | None = None, *, after: str | None = None, limit: int = 1000
) -> list[Message]:
    """What `agent` may see, or all, in the order stored. For the next page, give the last id as `after`."""
    with _member(run, agent) as member, member.reading():
        return history_after(member, after, limit)


def watch_paths(run: Run) -> tuple[str, ...]:
    """Files of which one gets a new timestamp when the run changes."""
    return layout.watch_paths(run.database)


def command_line(run: Run, agent: str, *words: str) -> str:
    """The shell line with which `agent` runs a command, such as `tasks`, in this run."""
    return command_lines.command_line(run.database, run.id, agent, words)


def _runs_in(database: str) -> list[Run]:
    with opened(database, "ro") as db, db.reading():
        rows = db.execute("SELECT id, label, created_at FROM runs").fetchall()
        return [
            Run(database, id, label, created_at, member.closed_at(), member.lead(), member.members())
            for id, label, created_at in rows
            for member in [Member(db, id, "")]
        ]


@contextmanager
def _member(run: Run, agent: str | None = None) -> Iterator[Member]:
    with opened(run.database, "ro") as db:
        yield Member(db, run.id, agent or run.lead)
