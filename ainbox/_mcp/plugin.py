"""Registers `watch`, `mcp` and `channel`, the mail tools, and a check of the settings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ainbox._core.config.setting_type import Setting
from ainbox._plugins.checks import Finding
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl
from ainbox._plugins.tools import Tool

from . import settings


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        "ainbox",
        "Hosts",
        ("watch", "Print mail events and notices as they happen.", "_watch.commands:watch"),
        ("mcp", "Serve the mailbox to an MCP client.", "_mcp.commands:mcp"),
        ("channel", "Show or change what is pushed to agents.", "_mcp.channel_commands:channel"),
    )


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .mail_tools import TOOLS

    return TOOLS


@hookimpl
def ainbox_checks() -> Iterator[Finding]:
    yield from settings.findings()


@hookimpl
def ainbox_settings() -> Iterable[Setting[Any]]:
    return settings.SETTINGS
