"""Registers the commands for setting up."""

from __future__ import annotations

from .._extend.hookspecs import Command, hookimpl

_COMMANDS = (
    ("init", "Set up a mailbox in this folder.", "project_commands:init"),
    ("config", "Show or change settings.", "project_commands:config"),
    ("completion", "Print the completion script for a shell.", "program_commands:completion"),
)


@hookimpl
def ainbox_commands() -> list[Command]:
    own = [
        Command(name, summary, f"{__package__}.{target}", section="Setup")
        for name, summary, target in _COMMANDS
    ]
    return [*own, Command("help", "Explain a command.", "ainbox._cli.explaining:explain", section="Setup")]
