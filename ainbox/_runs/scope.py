"""What a task refers to and may change. It travels in the packet; nothing enforces it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

from .member import Member


class Scope(NamedTuple):
    refs: list[str]
    artifacts: list[str]

    def widened(self, other: Scope) -> Scope:
        return of([*self.refs, *other.refs], [*self.artifacts, *other.artifacts])


def of(refs: Iterable[str], artifacts: Iterable[str]) -> Scope:
    return Scope(list(dict.fromkeys(refs)), list(dict.fromkeys(artifacts)))


def load(member: Member, task_id: str) -> Scope:
    query = "SELECT refs, artifacts FROM ainbox_assignments WHERE run_id = ? AND message_id = ?"
    row = member.db.execute(query, member.run, task_id).fetchone()
    return Scope(*map(json.loads, row or ("[]", "[]")))


def store(member: Member, task_id: str, scope: Scope) -> None:
    member.db.execute(
        "INSERT INTO ainbox_assignments (run_id, message_id, refs, artifacts) VALUES (?, ?, ?, ?)",
        *(member.run, task_id, *map(json.dumps, scope)),
    )
