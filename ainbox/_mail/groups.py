"""Groups: named lists of agents, kept in the exchange."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, NotFoundError, StorageError
from ainbox._core.exchange import namesakes, presence, records
from ainbox._core.exchange.interface import Record
from ainbox._core.message import names
from ainbox._core.system.text import clip
from ainbox._plugins.checks import Finding

EVERYONE = "all"
PROJECT = "project"
_COLLECTION = "groups"


def checked_group(typed: str) -> str:
    name = names.checked_name(typed.strip().removeprefix("@"), "group")
    if name.casefold() == EVERYONE:
        raise InvalidValueError("The group `all` is always every known agent", "Choose another name.")
    return name


def audience(context: Context, name: str) -> list[str]:
    """Whom `@name` reaches: never the sender, and never nobody. `NotFoundError` if it is no group."""
    if f"@{name.casefold()}" == names.PERSON and not context.exchange.get(_COLLECTION, name):
        return [presence.introduce_person(context)]
    is_project = name.casefold() == PROJECT and not context.exchange.get(_COLLECTION, name)
    if is_project or name.casefold() == EVERYONE:
        own = namesakes.address_of(context.identity).project
        reached = sorted(
            agent
            for agent, found in presence.of_all(context).items()
            if not found.is_person
            and any(
                not is_project or namesakes.address_at(place).project == own for place in found.living_places
            )
        )
        hint = "An agent becomes known by using its mailbox; `mailbox who` lists them."
    else:
        reached = members(context, checked_group(name))
        hint = "Add members with `mailbox group add`."
    if others := [agent for agent in reached if agent != context.agent]:
        return others
    raise InvalidValueError(f"@{name} reaches nobody but you" if reached else f"@{name} reaches nobody", hint)


def members(context: Context, group: str) -> list[str]:
    return _members_in(_existing(context, group))


def every(context: Context) -> dict[str, list[str]]:
    found = {}
    for record in context.exchange.records(_COLLECTION):
        with context.warn_on_error(f"Left out the group {clip(record.key)!r}"):
            found[record.key] = _members_in(record)
    return dict(sorted(found.items()))


def findings(context: Context) -> Iterator[Finding]:
    for record in context.exchange.records(_COLLECTION):
        try:
            _members_in(record)
        except StorageError as error:
            yield Finding(check="groups", status="warning", message=error.message, remedy=error.hint)


def add(context: Context, group: str, typed: Iterable[str]) -> list[str]:
    joining = context.agents_named(typed, "member")
    result = _change(context, group, lambda present: sorted({*present, *joining}))
    presence.check_recipients(context, joining, strict=False)
    return result


def remove(context: Context, group: str, typed: Iterable[str]) -> list[str]:
    leaving = context.agents_named(typed, "member")
    _existing(context, group)

    def without(present: list[str]) -> list[str]:
        if strangers := [name for name in leaving if name not in present]:
            raise NotFoundError(
                f"{strangers[0]!r} is not in @{group}", "`mailbox group list` shows the members."
            )
        return [name for name in present if name not in leaving]

    return _change(context, group, without)


def delete(context: Context, group: str) -> None:
    records.remove(context.exchange, _COLLECTION, _existing(context, group).key)


def _change(context: Context, group: str, change: Callable[[list[str]], list[str]]) -> list[str]:
    def changed(record: Record | None) -> records.Value:
        return {**records.value_of(record), "members": change(_members_in(record) if record else [])}

    return list(records.update(context.exchange, _COLLECTION, group, changed)["members"])


def _existing(context: Context, group: str) -> Record:
    if record := context.exchange.get(_COLLECTION, group):
        return record
    known = [
        EVERYONE,
        PROJECT,
        names.PERSON[1:],
        *(record.key for record in context.exchange.records(_COLLECTION)),
    ]
    similar = " or ".join(f"@{name}" for name in names.nearest(group, known))
    raise NotFoundError(
        f"There is no group @{clip(group)}",
        f"Did you mean {similar}?" if similar else "`mailbox group list` shows the groups.",
    )


def _members_in(record: Record) -> list[str]:
    listed = record.value.get("members") if record.value else None
    if isinstance(listed, list) and all(map(names.is_name, listed)):
        return listed
    raise StorageError(
        f"The record of @{clip(record.key)}, {record.place}, is damaged",
        "Delete it with `mailbox group remove`, and add its members again.",
    )
