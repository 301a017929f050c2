"""Registers the reservation commands and tool, renewal, and their part in `status`, `brief` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from ainbox import Command, Mailbox, hookimpl

if TYPE_CHECKING:
    from ainbox import Finding
    from ainbox.plugin import BriefLine, LogEntry, Tool, Triggers, Wait


@hookimpl
def ainbox_commands() -> list[Command]:
    summaries = {
        "reserve": "Keep other agents off some files.",
        "release": "Give reservations up.",
        "reservations": "List who holds which files, or check a commit.",
    }
    return [
        Command(name, summary, f"{__package__}.commands:{name}", section="Team")
        for name, summary in summaries.items()
    ]


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .tools import TOOL

    return [TOOL]


@hookimpl
def ainbox_reminder(mailbox: Mailbox) -> datetime | None:
    from .actions import renew

    return renew(mailbox)


@hookimpl
def ainbox_project_moves(source: Mailbox, target: Mailbox, agents: set[str]) -> None:
    from .actions import move

    move(source, target, agents)


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterator[Wait]:
    from .status import waits

    return waits(mailbox)


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterator[BriefLine]:
    from .status import brief_lines

    return brief_lines(mailbox)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .status import findings

    return findings(mailbox)


@hookimpl
def ainbox_log(mailbox: Mailbox) -> Iterator[LogEntry | Triggers]:
    from .log import entries

    return entries(mailbox)
