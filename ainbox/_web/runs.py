"""Runs as the page shows them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.config import paths
from ainbox._core.message import ids
from ainbox._runs import api

from .conversations import LONGEST_THREAD, Entry, Transcript

_CLOSED_SHOWN = 3


class RunCard(NamedTuple):
    key: str
    """Identifies the run in a URL, so that no request names a file."""
    run: api.Run
    tasks: list[api.Task]
    """The open ones first."""
    questions: list[api.Message]
    watch_paths: tuple[str, ...]


def key_of(run: api.Run) -> str:
    return ids.digest(run.database, run.id)[:16]


def of_team(mailbox: Mailbox, agents: Collection[str]) -> list[api.Run]:
    """Those in this project or with one of `agents`: the open ones first, and the newest of those."""
    project = os.path.join(paths.project_of(mailbox.workspace), "")
    found = [
        run
        for run in reversed(api.runs(mailbox, everyones=True))
        if run.database.startswith(project) or any(name in agents for name in run.members)
    ]
    return sorted(found, key=lambda run: run.closed_at is not None)


def cards(mailbox: Mailbox, runs: list[api.Run]) -> Iterator[RunCard]:
    for run in runs[: sum(run.closed_at is None for run in runs) + _CLOSED_SHOWN]:
        with context_of(mailbox).warn_on_error(f"Skipped the run {run.id}"):
            tasks = [task for task in api.tasks(run) if task.state != "reassigned"]
            tasks.sort(key=lambda task: not task.is_open)
            yield RunCard(key_of(run), run, tasks, api.open_questions(run), api.watch_paths(run))


def transcript(run: api.Run) -> Transcript:
    latest, omitted = api.history(run, LONGEST_THREAD)
    entries = [
        Entry(
            one.id, one.sender_id, one.recipient_id, api.as_time(one.created_at), one.body, marks=(one.type,)
        )
        for one in latest
    ]
    return Transcript(run.label, entries, omitted)
