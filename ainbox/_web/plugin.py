"""Registers `web`."""

from __future__ import annotations

from .._extend.hookspecs import Command, hookimpl


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command("web", "Serve a live page of the team.", f"{__package__}.commands:web", section="Team"),
    ]
