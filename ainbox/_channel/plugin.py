"""Registers `watch`, `mcp` and `channel`, the mail tools, and a check of the settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._extend.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from .._core.upkeep import Finding
    from .._extend.tools import Tool


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__,
        "Hosts",
        ("watch", "Print mail events and notices as they happen.", "watch_commands:watch"),
        ("mcp", "Serve the mailbox to an MCP client.", "mcp_commands:mcp"),
        ("channel", "Show or change what is pushed to agents.", "settings_commands:channel"),
    )


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .mail_tools import TOOLS

    return TOOLS


@hookimpl
def ainbox_checks() -> Iterator[Finding]:
    from . import settings

    yield from settings.findings()
