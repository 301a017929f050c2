"""Registers `group`, and the meaning of recipients that start with @."""

from __future__ import annotations

from .._api import Mailbox, session_of
from .._extend.hookspecs import Command, commands_in, hookimpl


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(__package__, "Mail", ("group", "Keep lists of agents to write to.", "commands:group"))


@hookimpl
def ainbox_audience(mailbox: Mailbox, name: str) -> list[str]:
    from .groups import audience

    return audience(session_of(mailbox), name)
