"""Registers `group`, and the meaning of recipients that start with @."""

from __future__ import annotations

from .._api import Mailbox, session_of
from .._extend.hookspecs import Command, hookimpl


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command("group", "Keep lists of agents to write to.", f"{__package__}.commands:group", section="Mail")
    ]


@hookimpl
def ainbox_audience(mailbox: Mailbox, name: str) -> list[str]:
    from .groups import audience

    return audience(session_of(mailbox), name)
