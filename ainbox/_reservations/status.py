"""Reservations in `status` and `brief`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from ainbox._core.context import Context
from ainbox._core.exchange import presence
from ainbox._core.notices import quoted
from ainbox._plugins.checks import Finding
from ainbox._plugins.status import BriefLine, Topic, Wait

from . import repositories, store, wording
from .actions import obstacles_to
from .store import Reservation

_TOPIC = Topic(name="reservation", heading="Reservations", command="mailbox reservations", order=80)


def waits(context: Context) -> Iterator[Wait]:
    """Those of `reserve --wait`."""
    held = store.held_anywhere(context)
    for agent, since, detail in presence.details_of_waits(context) if held else ():
        wanted = detail.get("patterns")
        repository = str(detail.get("repository"))
        patterns = [{repository: str(one)} for one in wanted] if isinstance(wanted, list) else []
        for one in obstacles_to(agent, patterns, detail.get("shared") is True, held):
            yield Wait(
                waiter=agent,
                on=one.holder,
                kind="reservation",
                id=one.pattern,
                what=f"the files {quoted(one.pattern, 100)}",
                since=since,
                command=_force_command(context, one),
            )


def brief_lines(context: Context) -> Iterator[BriefLine]:
    here = repositories.tree_of(context.workspace.path).key
    held = store.held_anywhere(context)
    for one in held:
        if one.holder == context.agent:
            where = "" if one.repository == here else f" in {quoted(one.project, 100)}"
            reason = f" for {quoted(one.reason, 80)}" if one.reason else ""
            text = f"you {'share' if one.shared else 'hold'} {quoted(one.pattern, 100)}{where}{reason}"
            yield BriefLine(topic=_TOPIC, text=f"{text} {wording.until(one)}")
    for one in held:
        if one.holder != context.agent and here in one.spellings:
            yield BriefLine(topic=_TOPIC, text=wording.listing([one]), sender=one.holder)


def _force_command(context: Context, reservation: Reservation) -> str:
    """The holder's checkout may be on another machine, so a clone that is here comes first."""
    tree = repositories.tree_of(context.workspace.path)
    project = tree.project if tree.key == reservation.repository else reservation.project
    return f"mailbox release --force {shlex.quote(os.path.join(project, reservation.pattern))}"


def findings(context: Context) -> Iterator[Finding]:
    for stored in context.exchange.records(store.COLLECTION):
        if store.is_damaged(stored):
            yield Finding(
                check="reservations",
                status="fault",
                message=f"{stored.place} is damaged or unreadable, so edits of reserved files may pass",
                remedy=store.DAMAGE_REMEDY,
            )
