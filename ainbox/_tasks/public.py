"""`Mailbox.tasks`. All that this module defines without a leading `_` is public, and has to stay."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from ainbox import Mailbox

from . import actions, listing, model
from .drafts import Draft
from .store import Store


@dataclass(frozen=True, kw_only=True)
class TaskReport:
    """A checkpoint, a result or a verdict. `dirty` says that the work tree had uncommitted changes."""

    number: int
    by: str
    at: datetime
    body: str
    commit: str | None
    branch: str | None
    dirty: bool


@dataclass(frozen=True, kw_only=True)
class Task:
    """Until it is taken, `owner` is the agent that it is meant for. `after` holds ids."""

    id: str
    key: str | None
    title: str
    body: str
    state: str
    owner: str | None
    creator: str
    after: tuple[str, ...]
    files: tuple[str, ...]
    reviewer: str | None
    priority: int
    created_at: datetime
    checkpoint: TaskReport | None
    result: TaskReport | None
    verdict: TaskReport | None


class Tasks:
    """An `id` is a key, an id, or the start of one. Get this from `Mailbox.tasks`."""

    def __init__(self, _mailbox: Mailbox) -> None:
        self._mailbox = _mailbox

    def add(
        self,
        title: str,
        body: str = "",
        *,
        key: str | None = None,
        to: str | None = None,
        after: str | Iterable[str] = (),
        files: str | Iterable[str] = (),
        review: str | None = None,
        priority: int = 0,
    ) -> Task:
        """The same `key` and input is the same task. `files` start at the top of the repository."""
        after, files = ([each] if isinstance(each, str) else [*map(str, each)] for each in (after, files))
        draft = Draft(
            title=title, body=body, key=key, to=to, after=after, files=files, review=review, priority=priority
        )
        return _public(actions.add(self._mailbox, [draft])[0])

    def plan(self, text: str) -> builtins.list[Task]:
        """Add the tasks of a YAML or JSON list, all or none. Returns those that were there already too."""
        from .plan_file import drafts_in  # YAML is slow to import.

        return [*map(_public, actions.add(self._mailbox, drafts_in(text)))]

    def list(self, *, all: bool = False) -> builtins.list[Task]:
        """Oldest first. With `all`, also those that are done or cancelled."""
        store = actions.opened(self._mailbox)
        return [_task(store, entry) for entry in listing.selected(store, store.read(), everything=all)]

    def get(self, id: str) -> Task:
        return _public(actions.find(self._mailbox, id))

    def take(self, id: str | None = None, *, handle: Callable[[Task], None] | None = None) -> Task:
        """That task, or the first ready one. If `handle` raises, the next call returns the same task."""
        with actions.taking(self._mailbox, id) as found:
            task = _public(found)
            if handle:
                handle(task)
        return task

    def note(self, id: str, body: str) -> Task:
        return _public(actions.report(self._mailbox, "note", id, body))

    def done(self, id: str, body: str = "") -> Task:
        return _public(actions.report(self._mailbox, "done", id, body))

    def fail(self, id: str, body: str = "") -> Task:
        return _public(actions.report(self._mailbox, "fail", id, body))

    def approve(self, id: str, body: str = "") -> Task:
        return _public(actions.report(self._mailbox, "approve", id, body))

    def reject(self, id: str, body: str = "") -> Task:
        return _public(actions.report(self._mailbox, "reject", id, body))

    def handoff(self, id: str, *, to: str | None = None) -> Task:
        """Without `to`, it goes back to the pool."""
        return _public(actions.hand_off(self._mailbox, id, None, to)[0])

    def handoff_all(self, agent: str, *, to: str | None = None) -> builtins.list[Task]:
        return [*map(_public, actions.hand_off(self._mailbox, None, agent, to))]

    def cancel(self, id: str) -> Task:
        return _public(actions.cancel(self._mailbox, id))


def _public(found: actions.Found) -> Task:
    return _task(found.store, found.entry)


def _task(store: Store, entry: model.Entry) -> Task:
    same = ("id", "key", "title", "state", "owner", "creator", "reviewer", "priority")
    return Task(
        **{name: getattr(entry, name) for name in same},
        body=store.text(entry.body),
        after=tuple(entry.after),
        files=tuple(entry.files),
        created_at=model.moment(entry.created),
        checkpoint=_report(store, entry.checkpoint),
        result=_report(store, entry.result),
        verdict=_report(store, entry.verdict),
    )


def _report(store: Store, report: model.Report | None) -> TaskReport | None:
    if report is None:
        return None
    same = {name: getattr(report, name) for name in ("number", "by", "commit", "branch", "dirty")}
    return TaskReport(**same, at=model.moment(report.at), body=store.text(report.body))
