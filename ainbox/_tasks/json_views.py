"""Tasks as JSON."""

from __future__ import annotations

from typing import Any

from ainbox.plugin import format_time

from .model import Entry, Report, moment
from .store import Store


def task_json(store: Store, entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.id,
        "key": entry.key,
        "title": entry.title,
        "body": store.text(entry.body),
        "state": entry.state,
        "owner": entry.owner,
        "creator": entry.creator,
        "after": list(entry.after),
        "files": list(entry.files),
        "reviewer": entry.reviewer,
        "priority": entry.priority,
        "created_at": format_time(moment(entry.created)),
        "checkpoint": entry.checkpoint and _report_json(store, entry.checkpoint),
        "result": entry.result and _report_json(store, entry.result),
        "verdict": entry.verdict and _report_json(store, entry.verdict),
    }


def _report_json(store: Store, report: Report) -> dict[str, Any]:
    same = {name: getattr(report, name) for name in ("number", "by", "commit", "branch", "dirty")}
    return {**same, "at": format_time(moment(report.at)), "body": store.text(report.body)}
