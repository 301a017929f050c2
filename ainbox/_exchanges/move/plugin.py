"""Registers `exchange`."""

from __future__ import annotations

from ainbox._plugins.hookspecs import Command, commands_in, hookimpl


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__,
        "Setup",
        ("exchange", "Move waiting mail and records to another exchange.", "commands:exchange"),
    )
