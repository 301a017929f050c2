"""Registers `group`, and the meaning of recipients that start with @."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from ainbox._plugins.checks import Finding


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(__package__, "Mail", ("group", "Keep lists of agents to write to.", "commands:group"))


@hookimpl
def ainbox_audience(mailbox: Mailbox, name: str) -> list[str]:
    from .groups import audience

    return audience(context_of(mailbox), name)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .groups import findings

    return findings(context_of(mailbox))
