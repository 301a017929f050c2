"""Registers the commands for setting up."""

from __future__ import annotations

from .._extend.hookspecs import Command, hookimpl

_COMMANDS = (
    ("init", "Set up a mailbox in this folder.", "project_commands:init"),
    ("config", "Show or change settings.", "project_commands:config"),
    ("plugins", "List the plugins.", "program_commands:plugins"),
    ("completion", "Print the completion script for a shell.", "program_commands:completion"),
    ("help", "Explain a command.", "program_commands:explain"),
)


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command(name, summary, f"{__package__}.{target}", section="Setup")
        for name, summary, target in _COMMANDS
    ]
