"""Registers `watch`, `mcp` and `channel`, the mail tools, and a check of the settings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from ainbox._core.config.setting_type import Setting
    from ainbox._plugins.checks import Finding
    from ainbox._plugins.tools import Tool


@hookimpl
def ainbox_commands() -> list[Command]:
    watch = Command(
        "watch",
        "Print mail events and notices as they happen.",
        "ainbox._watch.commands:watch",
        section="Hosts",
    )
    return [
        watch,
        *commands_in(
            __package__,
            "Hosts",
            ("mcp", "Serve the mailbox to an MCP client.", "commands:mcp"),
            ("channel", "Show or change what is pushed to agents.", "channel_commands:channel"),
        ),
    ]


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .mail_tools import TOOLS

    return TOOLS


@hookimpl
def ainbox_checks() -> Iterator[Finding]:
    from . import settings

    yield from settings.findings()


@hookimpl
def ainbox_settings() -> Iterable[Setting[Any]]:
    from .settings import SETTINGS

    return SETTINGS
