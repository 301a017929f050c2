"""Putting the status together. Nothing is changed, not even the presence of whoever looks."""

from __future__ import annotations

from datetime import datetime

from ainbox._api import Mailbox, context_of
from ainbox._core.exchange import liveness, presence
from ainbox._core.exchange.interface import Backlog
from ainbox._core.exchange.liveness import Presence
from ainbox._core.message import names
from ainbox._core.system import clock
from ainbox._plugins.notices import answers
from ainbox._plugins.status import Task, Wait

from . import asks, findings
from .inboxes import EMPTY, Inboxes
from .model import Member, Status


def status(mailbox: Mailbox) -> Status:
    context = context_of(mailbox)
    records = presence.of_all(context)
    backlogs = context.exchange.backlogs()
    described = [*asks.waits(context, records), *answers(mailbox, "ainbox_status", (Wait, Task))]
    waits = sorted(
        (one for one in described if isinstance(one, Wait) and one.waiter != one.on),
        key=lambda one: one.since,
    )
    tasks: dict[str, list[Task]] = {}
    for one in described:
        if isinstance(one, Task):
            tasks.setdefault(one.owner, []).append(one)
    named = {*records, *backlogs, *tasks, *(name for one in waits for name in (one.waiter, one.on))}
    inboxes = Inboxes(context)
    members = {
        name: _member(
            name, records.get(name, Presence()), backlogs.get(name, EMPTY), tasks.get(name, []), inboxes
        )
        for name in sorted(named - {names.DEAD_LETTERS})
    }
    circles = list(findings.circles(waits, members))
    circling = {pair for circle in circles for pair in circle.pairs}
    problems = [
        *circles,
        *findings.waits_on_the_gone(waits, members),
        *findings.waits_on_the_idle([one for one in waits if (one.waiter, one.on) not in circling], members),
        *findings.lost_mail(context, records),
        *findings.uncollected_mail(members, records, context.agent),
        *findings.dead_letters(backlogs.get(names.DEAD_LETTERS, EMPTY)),
    ]
    return Status(agents=tuple(members.values()), waits=tuple(waits), findings=tuple(problems))


def _member(name: str, record: Presence, waiting: Backlog, tasks: list[Task], inboxes: Inboxes) -> Member:
    latest = record.places[0] if record.places else None
    sign = liveness.of(record)
    mail = [waiting, *(inboxes.unread(name, place) for place in record.places)]
    return Member(
        name=name,
        state=sign.state,
        why=sign.why,
        since=_time(sign.since),
        last_seen=_time(latest.seen) if latest else None,
        workspace=latest.workspace if latest else None,
        host=latest.host if latest else None,
        unread=sum(part.size for part in mail),
        uncollected=waiting.size,
        oldest_unread=min((part.oldest for part in mail if part.size and part.oldest), default=None),
        tasks=tuple(tasks),
    )


def _time(seconds: int | None) -> datetime | None:
    return None if seconds is None else clock.from_epoch(seconds)
