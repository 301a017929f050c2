"""Registers `task` and its tool, and the part of tasks in `next`, `status`, `brief`, `search` and `doctor`.

In a project without a plan, no hook loads more than the store.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ainbox import Command, Mailbox, MailboxError, UnreachableError, hookimpl

if TYPE_CHECKING:
    from datetime import datetime

    from ainbox import Finding
    from ainbox.plugin import BriefLine, Hold, LogEntry, Notice, OpenTask, ReplyTarget, Source, Tool, Triggers

    from .model import Plan
    from .store import Store


def _plan_of(mailbox: Mailbox, only: Sequence[str] | None = None) -> tuple[Store, Plan] | None:
    from .store import Store

    store = Store(mailbox)
    return (store, store.plan_in(record, only)) if (record := store.record()) else None


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command(
            "task", "Plan work, take it, and report on it.", f"{__package__}.commands:task", section="Team"
        )
    ]


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .tools import TOOL

    return [TOOL]


@hookimpl
def ainbox_notice_triggers() -> list[Triggers]:
    from ainbox.plugin import Triggers

    from .store import COLLECTION

    return [Triggers(collections=(COLLECTION,))]


@hookimpl
def ainbox_notices(mailbox: Mailbox) -> list[Notice]:
    from ainbox.plugin import warn

    try:
        if not (found := _plan_of(mailbox, ())) or all(news.to != mailbox.agent for news in found[1].news):
            return []
        from .notices import notices

        return notices(found[0], found[0].read())
    except MailboxError as error:  # It must not keep `watch` and the channel from other notices.
        if not isinstance(error, UnreachableError):  # The caller's sync has said so.
            warn(mailbox, f"News of tasks may be missing: {error}")
        return []


@hookimpl
def ainbox_offers(mailbox: Mailbox) -> list[Notice]:
    from .notices import offers

    return offers(*found) if (found := _plan_of(mailbox)) else []


@hookimpl
def ainbox_reply_targets(mailbox: Mailbox, prefix: str) -> list[ReplyTarget]:
    from .notices import reply_targets

    return reply_targets(mailbox, prefix)


@hookimpl
def ainbox_holds(mailbox: Mailbox) -> Iterable[Hold]:
    from .model import UNDER_WAY

    if not (found := _plan_of(mailbox, UNDER_WAY)):
        return []
    from .status import holds

    return holds(found[1])


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterable[OpenTask]:
    from .status import open_tasks

    return open_tasks(mailbox)


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterable[BriefLine]:
    from .status import brief_lines

    return brief_lines(mailbox, found[1]) if (found := _plan_of(mailbox)) else []


@hookimpl
def ainbox_log(mailbox: Mailbox, since: datetime | None) -> Iterable[LogEntry | Triggers]:
    from .log import entries

    return entries(mailbox, since)


@hookimpl
def ainbox_search_sources(mailbox: Mailbox) -> list[Source]:
    from .search import sources

    return sources(mailbox)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterable[Finding]:
    from .status import findings

    return findings(mailbox)


@hookimpl
def ainbox_project_moves(source: Mailbox, target: Mailbox, agents: set[str]) -> None:
    from .store import Store

    Store(source).move_to(target, agents)
