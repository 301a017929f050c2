"""Tasks in `log`, from the history that each keeps."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone

from ainbox import Mailbox, StorageError
from ainbox.plugin import LogEntry, Triggers, protections, quoted, warn

from .model import FINISHED, Entry
from .store import COLLECTION, Store

_REPORTS = {
    "noted progress on": "checkpoint",
    "finished": "result",
    "failed": "result",
    "approved": "verdict",
    "sent back": "verdict",
}


def entries(mailbox: Mailbox, since: datetime | None) -> Iterator[LogEntry | Triggers]:
    yield Triggers(collections=(COLLECTION,))
    if "require_signed" in protections(mailbox):
        return
    start = int(since.timestamp()) if since else 0
    try:
        plan = (store := Store(mailbox)).read()
        # Those that have left the plan ended before any that is still in it.
        is_enough = any(one.changed < start for one in plan.having(*FINISHED))
        for task in plan.tasks.values() if is_enough else store.everything(plan):
            if task.changed >= start:
                yield from _steps(store, task)
    except StorageError as damage:
        warn(mailbox, f"Tasks are missing from the log: {damage}")


def _steps(store: Store, task: Entry) -> Iterator[LogEntry]:
    """A task keeps only its latest checkpoint, result and verdict, so earlier steps have no text."""
    reports = {name: getattr(task, name) for name in _REPORTS.values()}
    found = []
    for step in reversed(task.history):
        with suppress(ValueError, OverflowError, OSError):
            seconds, agent, verb, to = step.split("\t")
            report = reports.pop(_REPORTS.get(verb, ""), None)
            text = f"{verb} {quoted(task.name, 128)}: {quoted(task.title, 100)}"
            entry = LogEntry(
                at=datetime.fromtimestamp(float(seconds), timezone.utc),
                kind="task",
                agent=agent,
                text=text + f", for {to}" * bool(to),
                id=task.id,
                to=(to,) if to else (),
                body=store.text(task.body if verb == "added" else report.body if report else ""),
            )
            found.append(entry)
    return reversed(found)
