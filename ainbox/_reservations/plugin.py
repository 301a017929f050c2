"""Registers the reservation commands and tool, renewal, and their part in `status`, `brief` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from ainbox._core.context import Context
    from ainbox._plugins.checks import Finding
    from ainbox._plugins.status import BriefLine, Wait
    from ainbox._plugins.tools import Tool


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__,
        "Team",
        ("reserve", "Keep other agents off some files.", "commands:reserve"),
        ("release", "Give reservations up.", "commands:release"),
        ("reservations", "List who holds which files, or check a commit.", "commands:reservations"),
    )


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .tools import TOOL

    return [TOOL]


@hookimpl
def ainbox_reminder(context: Context) -> float | None:
    from .actions import renew

    return renew(context)


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterator[Wait]:
    from .status import waits

    return waits(context_of(mailbox))


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterator[BriefLine]:
    from .status import brief_lines

    return brief_lines(context_of(mailbox))


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .status import findings

    return findings(context_of(mailbox))
