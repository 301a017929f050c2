"""Runs as the page shows them."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.message import ids
from ainbox._runs import api

from .conversations import LONGEST_THREAD, Entry, Transcript

_CLOSED_SHOWN = 3
_QUIET_SECONDS = 600


class Checkpoint(NamedTuple):
    next_action: str
    text: str


class RunCard(NamedTuple):
    key: str
    """Identifies the run in a URL, so that no request names a file."""
    run: api.Run
    tasks: list[api.Task]
    """The open ones first."""
    questions: list[api.Message]
    watch_paths: tuple[str, ...]
    checkpoints: dict[str, Checkpoint]
    """By the id of their task."""
    quiet: set[str]
    """The ids of the open tasks whose owner has long done nothing, though it waits for no answer."""


def key_of(run: api.Run) -> str:
    return ids.digest(run.database, run.id)[:16]


def of_user(mailbox: Mailbox) -> list[api.Run]:
    """All that this user has worked in, in any project: the open ones first, and the newest of those."""
    found = reversed(api.runs(mailbox, everyones=True))
    return sorted(found, key=lambda run: run.closed_at is not None)


def cards(mailbox: Mailbox, runs: list[api.Run]) -> Iterator[RunCard]:
    for run in runs[: sum(run.closed_at is None for run in runs) + _CLOSED_SHOWN]:
        with context_of(mailbox).warn_on_error(f"Skipped the run {run.id}"):
            tasks = [task for task in api.tasks(run) if task.state != "reassigned"]
            tasks.sort(key=lambda task: not task.is_open)
            texts = {} if run.closed_at else api.checkpoint_texts(run, tasks)
            checkpoints = {id: Checkpoint(api.next_action(text), text) for id, text in texts.items()}
            quiet = {task.id for task in tasks if _is_quiet(task)}
            questions = api.open_questions(run)
            yield RunCard(key_of(run), run, tasks, questions, api.watch_paths(run), checkpoints, quiet)


def _is_quiet(task: api.Task) -> bool:
    seconds = task.quiet_seconds(time.time_ns() // 1_000_000) or 0
    return task.state != "blocked" and seconds >= _QUIET_SECONDS


def transcript(run: api.Run) -> Transcript:
    latest, omitted = api.history(run, LONGEST_THREAD)
    entries = [
        Entry(
            one.id, one.sender_id, one.recipient_id, api.as_time(one.created_at), one.body, marks=(one.type,)
        )
        for one in latest
    ]
    return Transcript(run.label, entries, omitted)
