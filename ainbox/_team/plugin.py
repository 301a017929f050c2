"""Registers the team's commands, the brief as a tool, the daily sweep, and alerts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._core.context import Context
from ainbox._core.exchange.sweeps import Sweep
from ainbox._core.message.model import Message
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from ainbox._plugins.checks import Finding
    from ainbox._plugins.tools import Arguments, Tool


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__,
        "Team",
        ("status", "Show who is stuck on whom, or what became of a message.", "commands:status"),
        ("log", "Show the project's mail, tasks and votes as they happened.", "log_commands:log"),
        ("brief", "Get back all that you need after losing your context.", "commands:brief"),
        ("resend", "Send a message again from sent/.", "commands:resend"),
        ("step-in", "Answer a question that was put to another agent.", "commands:step_in"),
        ("notify", "Send yourself a test alert.", "notify_commands:notify"),
    )


@hookimpl
def ainbox_tools() -> list[Tool]:
    from ainbox._plugins.tools import Tool

    return [Tool("brief", "Restore lost context.", {}, _brief)]


@hookimpl
def ainbox_sweep(context: Context, sweep: Sweep) -> None:
    from .sweep import run

    run(context, sweep)


@hookimpl
def ainbox_activity(context: Context) -> None:
    from .notify_start import start

    start(context)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .notify import findings

    return findings(context_of(mailbox))


@hookimpl
def ainbox_vouch(context: Context, message: Message) -> bool:
    from .lost import is_genuine_report

    return is_genuine_report(message)


def _brief(mailbox: Mailbox, arguments: Arguments) -> str:
    from .brief import fresh_brief

    return fresh_brief(mailbox).text()
