"""Reservations in `log`. A repository's record shows only what is held now, so a second one has its past."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from ainbox import Mailbox, MailboxError
from ainbox.plugin import LogEntry, Record, Records, Triggers, quoted

from . import repositories

_COLLECTION = "reservations-log"
_MOST_KEPT = 200
_MOST_NAMED = 10
_KEPT_SECONDS = 30 * 86400
_FIELDS = {"at": float, "by": str, "verb": str, "holder": str, "files": str, "reason": str}


def note(mailbox: Mailbox, repository: str, verb: str, holder: str, patterns: list[str], reason: str) -> None:
    """The step has been taken, so a failure here must not fail it."""
    rest = len(patterns[_MOST_NAMED:])
    files = ", ".join(quoted(one, 100) for one in patterns[:_MOST_NAMED]) + f" and {rest} more" * bool(rest)
    step = dict(zip(_FIELDS, (time.time(), mailbox.agent, verb, holder, files, reason), strict=True))
    with suppress(MailboxError):
        Records(mailbox, _COLLECTION).update(
            repository, lambda record: {"steps": [*_steps(record), step][-_MOST_KEPT:]}
        )


def clear_old(mailbox: Mailbox) -> None:
    records = Records(mailbox, _COLLECTION)
    for record in records.all():
        if not _steps(record):
            records.delete(record)


def _steps(record: Record | None) -> list[dict[str, Any]]:
    steps = record and record.value and record.value.get("steps")
    return [
        step
        for step in (steps if isinstance(steps, list) else ())
        if isinstance(step, dict)
        and all(isinstance(step.get(key), kind) for key, kind in _FIELDS.items())
        and abs(time.time() - step["at"]) < _KEPT_SECONDS
    ]


def entries(mailbox: Mailbox) -> Iterator[LogEntry | Triggers]:
    yield Triggers(collections=(_COLLECTION,))
    for step in _steps(Records(mailbox, _COLLECTION).get(repositories.tree_of(mailbox.workspace).key)):
        others = () if step["holder"] == step["by"] else (step["holder"],)
        yield LogEntry(
            at=datetime.fromtimestamp(step["at"], timezone.utc),
            kind="files",
            agent=step["by"],
            text=f"{step['verb']} {step['files']}" + "".join(f", held by {one}" for one in others),
            to=others,
            body=step["reason"],
        )
