"""Reservations in `status`, `brief` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterator

from ainbox import Finding, Mailbox
from ainbox.plugin import BriefLine, Topic, Wait, quoted, waiters

from . import repositories, store, wording
from .actions import WAITING_FOR, obstacles_to

_TOPIC = Topic(name="reservation", heading="Reservations", command="mailbox reservations", order=80)


def waits(mailbox: Mailbox) -> Iterator[Wait]:
    """Each agent in `reserve --wait` waits on the holders of the files."""
    held = store.held_anywhere(mailbox)
    for waiter in waiters(mailbox, WAITING_FOR) if held else ():
        detail = waiter.detail
        wanted = detail.get("patterns")
        repository = str(detail.get("repository"))
        patterns = [{repository: str(one)} for one in wanted] if isinstance(wanted, list) else []
        for one in obstacles_to(waiter.agent, patterns, detail.get("shared") is True, held):
            yield Wait(
                waiter=waiter.agent,
                on=one.holder,
                kind="reservation",
                id=one.pattern,
                what=f"the files {quoted(one.pattern, 100)}",
                since=waiter.since,
                command=wording.freeing_command(mailbox, one),
            )


def brief_lines(mailbox: Mailbox) -> Iterator[BriefLine]:
    here = repositories.tree_of(mailbox.workspace).key
    held = store.held_anywhere(mailbox)
    for one in held:
        if one.holder == mailbox.agent:
            where = "" if one.repository == here else f" in {quoted(one.project, 100)}"
            reason = f" for {quoted(one.reason, 80)}" if one.reason else ""
            text = f"you {'share' if one.shared else 'hold'} {quoted(one.pattern, 100)}{where}{reason}"
            yield BriefLine(topic=_TOPIC, text=f"{text} {wording.until(one)}")
    for one in held:
        if one.holder != mailbox.agent and here in one.spellings:
            yield BriefLine(topic=_TOPIC, text=wording.listing([one]), sender=one.holder)


def findings(mailbox: Mailbox) -> Iterator[Finding]:
    for stored in store.records(mailbox).all():
        if store.is_damaged(stored):
            yield Finding(
                check="reservations",
                status="fault",
                message=f"{stored.place} is damaged or unreadable, so edits of reserved files may pass",
                remedy=store.DAMAGE_REMEDY,
            )
