"""Each project's plan, in columns by state."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from ainbox._api import Mailbox
from ainbox._core.errors import MailboxError
from ainbox._tasks import api

_STATES = ("blocked", "ready", "active", "review", "failed", "done", "cancelled")
_FINISHED = ("done", "cancelled")


class TaskCard(NamedTuple):
    task: dict[str, Any]
    """As `task show` prints it in JSON."""
    name: str
    waits_for: list[str]
    blocks: list[str]


class PlanCard(NamedTuple):
    project: str
    origin: str
    """Empty for a project that has none."""
    creators: list[str]
    columns: dict[str, list[TaskCard]]
    """By state, without the empty ones."""


class Plans(NamedTuple):
    cards: list[PlanCard]
    failure: str = ""
    """Why they cannot be shown. The rest of the page does not depend on them."""

    @property
    def open_count(self) -> int:
        columns = (column for card in self.cards for column in card.columns.items())
        return sum(len(tasks) for state, tasks in columns if state not in _FINISHED)


def plans(mailbox: Mailbox) -> Plans:
    try:
        return Plans([_card(project, tasks) for project, tasks in api.plans(mailbox).items() if tasks])
    except MailboxError as error:
        return Plans([], str(error))


def _card(project: str, tasks: list[dict[str, Any]]) -> PlanCard:
    names = {task["id"]: task["key"] or task["id"] for task in tasks}
    unmet = {task["id"] for task in tasks if task["state"] != "done"}
    waits_for, blocks = defaultdict(list), defaultdict(list)
    for task in tasks:
        for earlier in task["after"] if task["state"] == "blocked" else ():
            if earlier in unmet:
                waits_for[task["id"]].append(names[earlier])
                blocks[earlier].append(names[task["id"]])
    columns: dict[str, list[TaskCard]] = {state: [] for state in _STATES}
    for task in sorted(tasks, key=lambda task: task["priority"]):
        id = task["id"]
        columns[task["state"]].append(TaskCard(task, names[id], waits_for[id], blocks[id]))
    return PlanCard(
        project=project,
        origin=project.removeprefix("origin ") if project.startswith("origin ") else "",
        creators=sorted({task["creator"] for task in tasks}),
        columns={state: cards for state, cards in columns.items() if cards},
    )
