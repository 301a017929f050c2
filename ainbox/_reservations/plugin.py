"""Registers the reservation commands and tool, renewal, and their part in `status`, `brief` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._api import Mailbox, session_of
from .._extend.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from .._core.session import Session
    from .._core.standing import BriefLine, Wait
    from .._core.upkeep import Finding
    from .._extend.tools import Tool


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
def ainbox_reminder(session: Session) -> float | None:
    from .reserving import renew

    return renew(session)


@hookimpl
def ainbox_standing(mailbox: Mailbox) -> Iterator[Wait]:
    from .standing import waits

    return waits(session_of(mailbox))


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterator[BriefLine]:
    from .standing import brief_lines

    return brief_lines(session_of(mailbox))


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .checks import findings

    return findings(session_of(mailbox))
