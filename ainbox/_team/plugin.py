"""Registers the team's commands, and the brief as a tool."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._extend.hookspecs import Command, hookimpl

if TYPE_CHECKING:
    from .._api import Mailbox
    from .._extend.tools import Arguments, Tool

_COMMANDS = (
    ("status", "Show who is stuck on whom, or what became of a message."),
    ("brief", "Get back all that you need after losing your context."),
    ("resend", "Send a message again from sent/."),
    ("step-in", "Answer a question that was put to another agent."),
)


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command(name, summary, f"{__package__}.commands:{name.replace('-', '_')}", section="Team")
        for name, summary in _COMMANDS
    ]


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .._extend.tools import Tool

    return [
        Tool("brief", "Your name, team, tasks, questions, votes and mail, after losing context.", {}, _brief)
    ]


def _brief(mailbox: Mailbox, arguments: Arguments) -> str:
    from .briefing import brief

    return brief(mailbox).text()
