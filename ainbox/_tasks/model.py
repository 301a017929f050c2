"""A plan as it is stored. Attribute names are the stored keys, and unknown keys are kept."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from functools import cache
from typing import Any, TypeVar, cast

from ainbox import InvalidValueError, NotFoundError
from ainbox.plugin import clip

Text = str | list[Any]
"""A short text itself. For a long one, the key of a record of texts and its number there."""
FINISHED = ("done", "cancelled")
"""These never change again. A failed task may be reopened."""
UNDER_WAY = ("active", "review")
"""These hold their files."""
_STATES = ("blocked", "ready", *UNDER_WAY, "failed", *FINISHED)
_REPORTS = frozenset(("checkpoint", "result", "verdict"))
_Stored = TypeVar("_Stored", bound="Stored")


class Damage(Exception):
    """What was read is not what this release stores."""


def _are_strings(value: object) -> bool:
    return isinstance(value, list) and {str}.issuperset(map(type, value))


_CHECKS: dict[str, Callable[[Any], bool]] = {
    "str": lambda value: isinstance(value, str),
    "str | None": lambda value: value is None or isinstance(value, str),
    "int": lambda value: isinstance(value, int) and abs(value) < 2**35,
    "bool": lambda value: isinstance(value, bool),
    "Sequence[str]": _are_strings,
    "Text": lambda value: (
        isinstance(value, str) or (type(value) is list and [*map(type, value)] == [str, int])
    ),
    "Report | None": lambda value: value is None or isinstance(value, Report),
}


class Stored:
    """Only what differs from the class's defaults is stored, which keeps a large plan quick to write."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update((name, value) for name, value in fields.items() if value not in (None, "", []))

    @classmethod
    def parse(cls: type[_Stored], value: object) -> _Stored:
        if not isinstance(value, dict):
            raise Damage
        made, checks = cls.__new__(cls), _checks_of(cast("type", cls))
        vars(made).update(value)
        for name in _REPORTS.intersection(value, checks):
            vars(made)[name] = value[name] and Report.parse(value[name])
        for name, item in vars(made).items():
            if not (checks[name](item) if name in checks else not hasattr(cls, name)):
                raise Damage
        return made

    def value(self) -> dict[str, Any]:
        fields = vars(self)
        return fields | {name: vars(one) for name in _REPORTS if isinstance(one := fields.get(name), Report)}


@cache
def _checks_of(kind: type) -> dict[str, Callable[[Any], bool]]:
    return {name: _CHECKS[annotation] for name, annotation in kind.__annotations__.items()}


class Report(Stored):
    """A checkpoint, a result, or a reviewer's verdict."""

    number: int = 1
    by: str = ""
    at: int = 0
    body: Text = ""
    commit: str | None = None
    branch: str | None = None
    dirty: bool = False


class Entry(Stored):
    """A task."""

    id: str = ""
    key: str | None = None
    title: str = ""
    body: Text = ""
    state: str = "ready"
    creator: str = ""
    owner: str | None = None
    """Before it is taken, the agent that it is meant for."""
    handed_by: str | None = None
    """Who last gave it to another owner, or back to the pool."""
    reviewer: str | None = None
    priority: int = 0
    files: Sequence[str] = ()
    after: Sequence[str] = ()
    waits_for: Sequence[str] = ()
    """Those of `after` that are not done."""
    input: str = ""
    """A digest of what it was added with."""
    number: int = 0
    """Its place in the order of adding."""
    step: int = 0
    """The plan's step that last changed it."""
    created: int = 0
    changed: int = 0
    checkpoint: Report | None = None
    result: Report | None = None
    verdict: Report | None = None
    history: Sequence[str] = ()
    """For `log`, its first and latest steps: the time, who, did what, and for whom, with tabs between."""

    @property
    def name(self) -> str:
        return self.key or self.id

    def command(self, verb: str, rest: str = "") -> str:
        return f"mailbox task {verb} --id {shlex.quote(self.name)} {rest}".rstrip()


class News(Stored):
    """What an agent has yet to hear. It is stored with the step that caused it, so there is exactly one."""

    to: str = ""
    by: str = ""
    kind: str = ""
    """`ready`, `yours`, `review`, `stop`, `ended`, or `more` for the ends that there was no room for."""
    task: str = ""
    step: int = 0
    at: int = 0
    count: int = 1

    @property
    def key(self) -> str:
        return f"tasks:{self.task}:{self.kind}:{self.step}"


def entries_in(value: object) -> dict[str, Entry]:
    if not isinstance(value, list):
        raise Damage
    entries = {entry.id: entry for entry in map(Entry.parse, value)}
    if not all(entry.id and entry.state in _STATES for entry in entries.values()):
        raise Damage
    return entries


class Plan:
    """The unfinished tasks of a project, and the latest finished ones.

    `archived` gives the older ones whose id starts with a text, and perhaps others.
    """

    def __init__(self, key: str, value: dict[str, Any], archived: Callable[[str], dict[str, Entry]]) -> None:
        self.key = key
        self.archived = archived
        self._value = value
        self.tasks = entries_in(value.get("tasks", []))
        news, self.step = value.get("news", []), value.get("step", 0)
        self.told_of_end: list[str] = value.get("told_of_end", [])
        """The workers that know that there is nothing left to take."""
        if not (isinstance(news, list) and isinstance(self.step, int) and _are_strings(self.told_of_end)):
            raise Damage
        self.news = list(map(News.parse, news))

    def value(self) -> dict[str, Any]:
        return {
            "schema": 1,
            **self._value,
            "step": self.step,
            "tasks": [entry.value() for entry in self.tasks.values()],
            "news": [vars(one) for one in self.news],
            "told_of_end": self.told_of_end,
        }

    def having(self, *states: str) -> list[Entry]:
        return [entry for entry in self.tasks.values() if entry.state in states]

    def get(self, id: str) -> Entry | None:
        return self.tasks.get(id) or self.archived(id).get(id)

    def name_of(self, id: str) -> str:
        return entry.name if (entry := self.get(id)) else id

    def id_of(self, key: str) -> str:
        """It follows from the key, so that a finished task is found without a search."""
        return id_from(self.key, key)

    def matching(self, typed: str) -> list[Entry]:
        """A key or a whole id counts before the start of an id."""
        if entry := self.get(self.id_of(typed)):
            return [entry]
        if not typed or typed.strip("0123456789abcdef-"):
            return []
        return [entry for id, entry in (self.archived(typed) | self.tasks).items() if id.startswith(typed)]

    def find(self, typed: str) -> Entry:
        found = self.matching(typed)
        if not found:
            raise NotFoundError(f"This project has no task {clip(typed)!r}", "See `mailbox task list --all`.")
        if len(found) > 1:
            some = ", ".join(entry.id for entry in found[:5])
            raise InvalidValueError(f"{len(found)} ids start with {typed!r} ({some})", "Give more of the id.")
        return found[0]

    def waiting_for(self, *ids: str) -> Iterator[Entry]:
        """The tasks that cannot start before one of these is done, directly or not."""
        held_up = set(ids)
        for entry in self.having("blocked"):  # Each is stored after those that it comes after.
            if not held_up.isdisjoint(entry.waits_for):
                held_up.add(entry.id)
                yield entry

    def stuck(self) -> list[Entry]:
        """Those that wait for a task that has failed or was cancelled."""
        alive = {entry.id for entry in self.having("blocked", "ready", *UNDER_WAY)}
        awaited = {id for entry in self.having("blocked") for id in entry.waits_for}
        return list(self.waiting_for(*awaited - alive))


def digest(*parts: object) -> str:
    import hashlib  # Hooks load this module, and seldom get here.

    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def id_from(*parts: object) -> str:
    digits = digest(*parts)
    return f"{digits[:8]}-{digits[8:12]}"


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(max(0, seconds), timezone.utc)
