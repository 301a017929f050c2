"""Tasks for the features that present them, in any project. Failures are `MailboxError`s.

A `plan` is one of the keys that `plans` gives. A step is refused if the task is no longer as it was shown.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ainbox import Mailbox

from . import actions
from .actions import hand_off_as_shown, judge_as_shown
from .drafts import Draft
from .json_views import task_json
from .search import sources_of as search_sources
from .store import COLLECTION, Store, plan_keys, readable_plans

__all__ = [
    "COLLECTION", "Draft", "add", "hand_off_as_shown", "judge_as_shown", "plan_keys", "plan_of", "plans",
    "search_sources",
]  # fmt: skip


def plans(mailbox: Mailbox, on_damage: Callable[[str], None]) -> dict[str, list[dict[str, Any]]]:
    """By plan, the JSON of the open tasks and of the latest finished ones, with `stuck` added."""
    actions.opened(mailbox)
    found = {}
    for store, plan in readable_plans(mailbox, on_damage):
        stuck = {entry.id for entry in plan.stuck()}
        entries = sorted(plan.tasks.values(), key=lambda entry: entry.number)
        found[store.key] = [task_json(store, entry) | {"stuck": entry.id in stuck} for entry in entries]
    return found


def plan_of(mailbox: Mailbox, project: Sequence[str]) -> str:
    """The plan that the project with these `project_ids` has, or would get."""
    return Store(mailbox, project=project).key


def add(mailbox: Mailbox, project: Sequence[str], draft: Draft, *, there: Mailbox | None) -> str:
    """Returns the task's name. The settings of `there`, a mailbox in that project, may refuse it."""
    return actions.add_elsewhere(mailbox, project, draft, there).name
