"""Registers `web`."""

from __future__ import annotations

from ainbox._plugins.hookspecs import Command, commands_in, hookimpl


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(__package__, "Team", ("web", "Serve a live page of the team.", "commands:web"))
