"""Putting the status together. Nothing is changed, not even the presence of whoever looks."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ainbox._api import Mailbox, context_of
from ainbox._core.config import host_sessions
from ainbox._core.context import Context
from ainbox._core.exchange import liveness, presence, receipts
from ainbox._core.exchange.interface import Backlog
from ainbox._core.exchange.liveness import Place, Presence
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import names, storage
from ainbox._core.message.index import FolderIndex
from ainbox._core.notices import with_name
from ainbox._core.system import caches, clock
from ainbox._plugins.status import Task, TeammateStatus, Wait

from . import needs, problems, questions
from .model import Member, Status

_EMPTY = Backlog(0, None)


def team_status(mailbox: Mailbox, person: str | None = None) -> Status:
    """Its problems are the one list of what needs `person`, who by default is the person in charge."""
    context = context_of(mailbox)
    person = person or context.name_of_person()
    records = presence.of_all(context)
    backlogs = dict(context.exchange.backlogs())
    dead_letters = backlogs.pop(names.DEAD_LETTERS, _EMPTY)
    of_plugins = mailbox._plugins.ask("ainbox_status", (Wait, Task, TeammateStatus), mailbox=mailbox)
    described = [*questions.waits(context, records), *of_plugins]
    waits = sorted(
        (one for one in described if isinstance(one, Wait) and one.waiter != one.on),
        key=lambda one: one.since,
    )
    failed = [one for one in described if isinstance(one, Task) and one.state == "failed"]
    tasks: dict[str, list[Task]] = {}
    for one in described:
        if isinstance(one, Task) and one.state != "failed":
            tasks.setdefault(one.owner, []).append(one)
    mates = {one.name: one for one in described if isinstance(one, TeammateStatus)}
    named = {*records, *backlogs, *tasks, *mates, *(name for one in waits for name in (one.waiter, one.on))}
    inboxes = _Inboxes(context)
    members = {
        name: _member(
            name, records.get(name, Presence()), backlogs.get(name, _EMPTY), tasks.get(name, []), inboxes
        )
        for name in sorted(named)
    }
    members |= {name: replace(members[name], teammate=mate) for name, mate in mates.items()}
    if (own := members.get(context.agent)) and own.state == "gone":
        members[own.name] = replace(
            own, state="unknown", why="it is running this command", blocked_by=None, has_left=False
        )
    circles = [needs.with_steps(one, waits, person) for one in problems.circles(waits, members)]
    circling = {pair for circle in circles for pair in circle.pairs}
    involved = {context.agent, *tasks, *(name for one in waits for name in (one.waiter, one.on))}
    absent = {name: one for name, one in members.items() if name not in involved and _is_absent(one)}
    folded = absent if len(absent) > problems.MOST_ABSENT else {}
    others = {name: one for name, one in members.items() if name not in folded}
    on_agents = [one for one in waits if one.on != person]
    behind = {
        name: one for name, one in others.items() if name != person or not needs.has_only_requests(one, waits)
    }
    found = [
        *problems.blocked_agents(waits, members),
        *circles,
        *needs.asked([*waits, *needs.reviews(tasks.get(person, []), person)], circles, person),
        *needs.failed(failed),
        *problems.waits_on_the_gone(on_agents, members),
        *problems.waits_on_the_idle(
            [one for one in on_agents if (one.waiter, one.on) not in circling], members
        ),
        *problems.lost_mail(context, records),
        *problems.uncollected_mail(context, behind, records),
        *problems.mail_for_the_absent(list(folded.values())),
        *problems.dead_letters(dead_letters),
    ]
    found = needs.one_per_teammate(found, waits)
    listed = tuple(one for one in members.values() if one.name in others or one.has_left)
    return _for_reader(context, Status(agents=listed, waits=tuple(waits), problems=tuple(found)))


def _for_reader(context: Context, status: Status) -> Status:
    """Outside a host's session the reader is the person, who must not act as the folder's agent by accident.

    Inside one, the person's own commands would be refused, so they are left out.
    """
    is_agent = context.settings.from_hook or host_sessions.is_inside_one()
    name = context.given_name if is_agent else context.given_name or names.PERSON

    def fitted(command: str) -> str:
        return "" if is_agent and command.endswith(f" --as {names.PERSON}") else with_name(command, name)

    def all_fitted(waits: Iterable[Wait]) -> tuple[Wait, ...]:
        return tuple(replace(one, command=fitted(one.command)) for one in waits)

    found = (
        replace(one, command=fitted(one.command), waits=all_fitted(one.waits)) for one in status.problems
    )
    return replace(status, waits=all_fitted(status.waits), problems=tuple(found))


def _is_absent(member: Member) -> bool:
    """It has left, or is a name that only old mail remembers."""
    is_old = member.oldest_unread and clock.age(member.oldest_unread.timestamp()) > receipts.KEPT_SECONDS
    return member.has_left or (member.last_seen is None and bool(is_old))


def _member(name: str, record: Presence, waiting: Backlog, tasks: list[Task], inboxes: _Inboxes) -> Member:
    latest = record.places[0] if record.places else None
    alive = liveness.of(record)
    has_left = alive.state == "gone" and record.why_left is not None
    # The commands of a run leave no trace in the exchange.
    worked = max((int(task.active_at.timestamp()) for task in tasks if task.active_at), default=0)
    if alive.state == "gone" and not has_left and worked > alive.at:
        alive = liveness.Liveness("unknown", "it has worked on a task since its last report", worked)
    mail = [waiting, *(inboxes.unread(name, place) for place in record.places)]
    return Member(
        name=name,
        state=alive.state,
        why=alive.why,
        blocked_by=alive.blocked_by,
        since=_time(alive.since),
        last_seen=_time(latest.seen) if latest else None,
        workspace=latest.workspace if latest else None,
        host=latest.host if latest else None,
        unread=sum(part.size for part in mail),
        uncollected=waiting.size,
        oldest_unread=min((part.oldest for part in mail if part.size and part.oldest), default=None),
        tasks=tuple(tasks),
        has_left=has_left,
    )


def _time(seconds: int | None) -> datetime | None:
    return None if seconds is None else clock.from_epoch(seconds)


class _Inboxes:
    """Counts the unread mail in other agents' workspaces, and writes nothing there."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._counted: dict[str, dict[str, Backlog]] = {}

    def unread(self, agent: str, place: Place) -> Backlog:
        """The agent's own count, unless the folder can be seen from here and has changed since."""
        with suppress(OSError, ValueError):
            if place.is_local:
                folder = Workspace(place.workspace).inbox
                stamp = caches.change_stamp(folder)
                if not stamp:
                    return _EMPTY
                if not place.unread or place.unread.get("stamp") != stamp:
                    return self._count(folder).get(agent, _EMPTY)
        return place.backlog

    def _count(self, folder: str) -> dict[str, Backlog]:
        if folder not in self._counted:
            cache = os.path.join(self._context.shared_cache(), f"inbox-{caches.short_name(folder)}")
            index = FolderIndex(folder, cache, lambda message: message.to, storage.ignore_damage)
            self._counted[folder] = index.backlogs()
        return self._counted[folder]
