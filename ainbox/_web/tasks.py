"""Each project's plan, in columns by state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ainbox._api import Mailbox
from ainbox._core.errors import MailboxError
from ainbox._tasks import api
from ainbox.plugin import project_ids

from .projects import Project

_STATES = ("blocked", "ready", "active", "review", "failed", "done", "cancelled")
_FINISHED = ("done", "cancelled")


class TaskCard(NamedTuple):
    task: dict[str, Any]
    """As `task show` prints it in JSON."""
    name: str
    waits_for: list[str]
    blocks: list[str]


class PlanCard(NamedTuple):
    key: str
    projects: list[Project]
    """Clones share a plan. There is none if its agents have left."""
    name: str
    columns: dict[str, list[TaskCard]]
    """By state, without the empty ones."""


class Plans(NamedTuple):
    cards: list[PlanCard]
    failure: str = ""
    """Why some or all cannot be shown. The rest of the page does not depend on them."""

    @property
    def open_count(self) -> int:
        columns = (column for card in self.cards for column in card.columns.items())
        return sum(len(tasks) for state, tasks in columns if state not in _FINISHED)

    def reviews_of(self, reviewer: str) -> list[tuple[PlanCard, TaskCard]]:
        in_review = ((plan, card) for plan in self.cards for card in plan.columns.get("review", ()))
        return [(plan, card) for plan, card in in_review if card.task["reviewer"] == reviewer]

    def within(self, project: Project) -> Plans:
        return self._replace(cards=[card for card in self.cards if project in card.projects])


def plans(mailbox: Mailbox, projects: Sequence[Project], shown: Project | None) -> Plans:
    """Those of all projects. A clone that has yet to take a step is matched with its plan only if `shown`."""
    damage: list[str] = []
    try:
        found, keys = api.plans(mailbox, damage.append), api.plan_keys(mailbox)
        if shown and shown.whole_id and (ids := ids_of(mailbox, shown)):
            keys[shown.whole_id] = api.plan_of(mailbox, ids)
    except MailboxError as error:
        return Plans([], str(error))
    sharing = defaultdict(list)
    for project in projects:
        sharing[keys.get(project.whole_id or "")].append(project)
    cards = (_card(key, sharing[key], tasks) for key, tasks in found.items() if tasks)
    return Plans(sorted(cards, key=lambda card: card.name.casefold()), " ".join(damage))


def ids_of(mailbox: Mailbox, project: Project) -> list[str]:
    """What its plan is found by. Empty if that depends on an origin which cannot be read from here."""
    if there := project.mailbox_for(mailbox):
        return project_ids(there)
    return [project.whole_id] if project.whole_id and project.whole_id in api.plan_keys(mailbox) else []


def _card(key: str, projects: list[Project], tasks: list[dict[str, Any]]) -> PlanCard:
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
        key=key,
        projects=projects,
        name=", ".join(project.name for project in projects)
        or (
            key.removeprefix("origin ") if key.startswith("origin ") else f"Planned by {tasks[0]['creator']}"
        ),
        columns={state: cards for state, cards in columns.items() if cards},
    )
