"""Tasks for the features that present them. Failures are `MailboxError`s."""

from __future__ import annotations

from typing import Any

from ainbox import Mailbox

from . import actions
from .actions import cancel, hand_off
from .json_views import task_json
from .store import COLLECTION, all_plans

__all__ = ["COLLECTION", "cancel", "hand_off", "plans"]


def plans(mailbox: Mailbox) -> dict[str, list[dict[str, Any]]]:
    """By project, the JSON of the open tasks and of the latest finished ones, with `stuck` added.

    `cancel` and `hand_off` take the whole id of any of them.
    """
    actions.opened(mailbox)
    found = {}
    for store, record in all_plans(mailbox):
        plan = store.plan_in(record)
        stuck = {entry.id for entry in plan.stuck()}
        entries = sorted(plan.tasks.values(), key=lambda entry: entry.number)
        found[store.key] = [task_json(store, entry) | {"stuck": entry.id in stuck} for entry in entries]
    return found
