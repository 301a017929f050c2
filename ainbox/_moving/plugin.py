"""Registers `exchange`."""

from __future__ import annotations

from .._extend.hookspecs import Command, hookimpl


@hookimpl
def ainbox_commands() -> list[Command]:
    summary = "Move waiting mail and records to another exchange."
    return [Command("exchange", summary, f"{__package__}.commands:exchange", section="Setup")]
