"""Registers the commands for setting up."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._extend.hookspecs import Command, hookimpl

if TYPE_CHECKING:
    from .._core.upkeep import Removal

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


@hookimpl
def ainbox_uninstall() -> Iterator[Removal]:
    from .user_instructions import common_place, guide_removals

    return guide_removals(*common_place())
