"""Where a project's tasks are kept.

All that can still change is one record, so each step is one swap: owners, files and news change together.
Finished tasks and long texts never change. They are written to other records first, and only then does the
plan rely on that, so it stays small and a crash leaves at most a copy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from ainbox import Mailbox, StorageError
from ainbox.plugin import Record, Records, project_ids, project_of

from .model import FINISHED, Damage, Entry, Plan, Text, digest, entries_in

COLLECTION = "tasks"
_ALIASES = "tasks-projects"
_LONGEST_INLINE = 300
_FINISHED_KEPT = 10
_PAGE_DIGITS = 2
"""Finished tasks whose ids start alike share a record."""
_Result = TypeVar("_Result")


@contextmanager
def _reading(record: Record | None) -> Iterator[dict[str, Any]]:
    try:
        if record and (record.value is None or record.value.get("schema", 1) != 1):
            raise Damage
        yield (record and record.value) or {}
    except Damage:
        raise StorageError(
            f"The record of tasks {record and record.place} is damaged, or from a later release",
            "Mend it or upgrade. If you remove it, its tasks are gone.",
        ) from None


class Store:
    """The plan under `key`, or of the project with the ids `project`, or else of the mailbox's project."""

    def __init__(self, mailbox: Mailbox, key: str | None = None, *, project: Sequence[str] = ()) -> None:
        self.mailbox = mailbox
        self._project = project
        self._plans = Records(mailbox, COLLECTION)
        self._loaded_texts: dict[str, Any] = {}
        if key:
            self.key = key

    @cached_property
    def _aliases(self) -> Records:
        return Records(self.mailbox, _ALIASES)

    @cached_property
    def key(self) -> str:
        """A project keeps its plan when it gains or changes an origin, and a new clone joins it."""
        ids = self._project or project_ids(self.mailbox)
        for record in filter(None, map(self._aliases.get, ids)):
            with _reading(record) as value:
                if not isinstance(key := value.get("plan"), str):
                    raise Damage
                return key
        return ids[-1]

    def bind(self) -> None:
        """Note that each of the project's ids stands for this plan."""
        for id in reversed(self._project or project_ids(self.mailbox)):
            self._aliases.update(id, lambda record: record.value if record else {"plan": self.key})

    @cached_property
    def _pages(self) -> Records:
        return Records(self.mailbox, f"tasks-finished-{digest(self.key)[:16]}")

    @cached_property
    def _texts(self) -> Records:
        return Records(self.mailbox, f"tasks-texts-{digest(self.key)[:16]}")

    def record(self) -> Record | None:
        return self._plans.get(self.key)

    def read(self) -> Plan:
        return self.plan_in(self.record())

    def plan_in(self, record: Record | None, only: Sequence[str] | None = None) -> Plan:
        """With `only`, it has just the tasks in those states, which is much quicker for a large plan."""
        page = cache(self._page)
        with _reading(record) as value:
            if only is not None and isinstance(tasks := value.get("tasks"), list):
                wanted = [one for one in tasks if not isinstance(one, dict) or one.get("state") in only]
                value = value | {"tasks": wanted}
            return Plan(self.key, value, lambda start: page(start[:_PAGE_DIGITS]) if record else {})

    def change(self, step: Callable[[Plan], _Result]) -> tuple[Plan, _Result]:
        """`step` changes the plan in place. It is called again if another agent was quicker."""
        outcome: list[tuple[Plan, _Result]] = []

        def changed(record: Record | None) -> dict[str, Any] | None:
            plan = self.plan_in(record)
            outcome[:] = [(plan, step(plan))]
            return plan.value() if record or plan.tasks else None

        self._plans.update(self.key, changed)
        return outcome[0]

    def mark_heard(self, keys: set[str]) -> None:
        def without(record: Record | None) -> dict[str, Any] | None:
            news, agent = self.plan_in(record, ()).news, self.mailbox.agent
            left = [vars(one) for one in news if one.to != agent or one.key not in keys]
            return record.value | {"news": left} if record and record.value else None

        self._plans.update(self.key, without)

    def everything(self, plan: Plan) -> list[Entry]:
        return sorted((plan.archived("") | plan.tasks).values(), key=lambda entry: entry.number)

    def _page(self, start: str) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        for record in [self._pages.get(start)] if len(start) == _PAGE_DIGITS else self._pages.all():
            with _reading(record) as value:
                found |= entries_in(value.get("tasks", []))
        return found

    def archive(self, plan: Plan) -> None:
        """Take all but the latest finished tasks out of `plan`, which has just been read."""
        old = sorted(plan.having(*FINISHED), key=lambda entry: entry.step)[:-_FINISHED_KEPT]
        self._add_to_pages(old)
        for entry in old:
            del plan.tasks[entry.id]

    def _add_to_pages(self, entries: Iterable[Entry]) -> None:
        def including(new: dict[str, Entry], record: Record | None) -> dict[str, Any]:
            with _reading(record) as value:
                known = entries_in(value.get("tasks", []))
            return {**value, "tasks": [entry.value() for entry in (known | new).values()]}

        pages: dict[str, dict[str, Entry]] = {}
        for entry in entries:
            pages.setdefault(entry.id[:_PAGE_DIGITS], {})[entry.id] = entry
        for start, new in pages.items():
            self._pages.update(start, partial(including, new))

    def save_texts(self, texts: Sequence[str]) -> list[Text]:
        """The same texts give the same references."""
        long = list(dict.fromkeys(text for text in texts if len(text) > _LONGEST_INLINE))
        key, numbers = digest(long), {text: number for number, text in enumerate(long)}
        if long:
            self._texts.update(key, lambda record: {"texts": long})
        return [[key, numbers[text]] if text in numbers else text for text in texts]

    def text(self, text: Text) -> str:
        if isinstance(text, str):
            return text
        key, number = text
        if key not in self._loaded_texts:
            record = self._texts.get(key)
            self._loaded_texts[key] = record and record.value and record.value.get("texts")
        texts = self._loaded_texts[key]
        if isinstance(texts, list) and 0 <= number < len(texts):
            return str(texts[number])
        return "[This text is missing from the exchange, or damaged.]"

    def adopt(self, plan: Plan, texts: list[Record]) -> None:
        for record in texts:
            self._texts.update(record.key, partial(_first_of, record))
        self._add_to_pages(plan.archived("").values())
        self.change(partial(_merge, plan))
        self.bind()

    def move_to(self, mailbox: Mailbox, agents: set[str]) -> None:
        """Merge the plan into another exchange. It stays here too if only a worktree's agents leave."""
        target = Store(mailbox, self.key)
        while record := self.record():
            plan = self.plan_in(record)
            target.adopt(plan, self._texts.all())
            stay = {entry.creator for entry in plan.tasks.values()} - agents
            if (stay and project_of(mailbox.workspace) != mailbox.workspace) or self._plans.delete(record):
                return


def _first_of(source: Record, target: Record | None) -> dict[str, Any] | None:
    return (target and target.value) or source.value


def _merge(source: Plan, target: Plan) -> None:
    """Of two versions of a task, the later counts, with its news."""
    later = {
        id: entry
        for id, entry in source.tasks.items()
        if not (known := target.get(id)) or (known.state not in FINISHED and known.step < entry.step)
    }
    archived = source.archived("")
    is_new = not target.tasks
    target.news = [one for one in target.news if one.task not in later]
    target.news += [one for one in source.news if is_new or one.task in later]
    target.tasks = {id: entry for id, entry in (target.tasks | later).items() if id not in archived}
    target.step = max(source.step, target.step)
    for entry in target.having("blocked"):
        states = {id: one.state for id in entry.waits_for if (one := target.get(id))}
        entry.waits_for = [id for id in entry.waits_for if states.get(id) != "done"]
        entry.state = "blocked" if entry.waits_for else "ready"


def plan_keys(mailbox: Mailbox) -> dict[str, str]:
    """The key of the plan, by each id of the projects that have taken a step in one."""
    values = ((record.key, record.value or {}) for record in Records(mailbox, _ALIASES).all())
    return {id: value["plan"] for id, value in values if isinstance(value.get("plan"), str)}


def all_plans(mailbox: Mailbox) -> Iterator[tuple[Store, Record]]:
    """Those of every project that uses the exchange."""
    return ((Store(mailbox, record.key), record) for record in Records(mailbox, COLLECTION).all())


def readable_plans(mailbox: Mailbox, on_damage: Callable[[str], None]) -> Iterator[tuple[Store, Plan]]:
    """One damaged plan must not hide those of other projects."""
    for store, record in all_plans(mailbox):
        try:
            plan = store.plan_in(record)
        except StorageError as damage:
            on_damage(str(damage))
        else:
            yield store, plan
