"""Registers the commands for setting up."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from ainbox._plugins.checks import Finding, Removal


@hookimpl
def ainbox_commands() -> list[Command]:
    own = commands_in(
        __package__,
        "Setup",
        ("init", "Set up a mailbox in this folder.", "init_commands:init"),
        ("config", "Show or change settings.", "config_commands:config"),
        ("completion", "Print the completion script for a shell.", "completion_commands:completion"),
    )
    return [*own, Command("help", "Explain a command.", "ainbox._cli.help:explain", section="Setup")]


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .guide import project_findings

    return project_findings(mailbox.workspace)


@hookimpl
def ainbox_uninstall() -> Iterator[Removal]:
    from .guide import common_place, guide_removals

    return guide_removals(*common_place())


@hookimpl
def ainbox_project_removals(folder: str) -> Iterator[Removal]:
    from .guide import project_removals

    return project_removals(folder)
