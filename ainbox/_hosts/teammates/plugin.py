"""Registers `teammate`, its tool and settings, and its part in `status`, `doctor` and `uninstall`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ainbox._api import Mailbox
from ainbox._core.config.host_sessions import TEAMMATE_VARIABLE
from ainbox._core.errors import MailboxError
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl
from ainbox._plugins.manager import Plugins

from . import settings

if TYPE_CHECKING:
    from ainbox._core.config.setting_type import Setting
    from ainbox._plugins.checks import Finding, Removal
    from ainbox._plugins.status import TeammateStatus, Wait
    from ainbox._plugins.tools import Tool


@hookimpl
def ainbox_commands() -> list[Command]:
    row = ("teammate", "Run another agent without a terminal.", "commands:teammate")
    return commands_in(__package__, "Team", row)


@hookimpl
def ainbox_tools() -> list[Tool]:
    """A model pays for a tool in every session, so it is offered only while it can work."""
    with suppress(MailboxError, OSError):
        if settings.get(settings.TEAMMATES) and not os.environ.get(TEAMMATE_VARIABLE):
            from .tools import TOOL

            return [TOOL]
    return []


@hookimpl
def ainbox_settings() -> list[Setting[Any]]:
    from ainbox._hosts.adapters.host import known_hosts

    hosts = known_hosts(Plugins(lambda warning: None))  # The command's own plugins have warned already.
    return [*settings.SETTINGS, *(settings.arguments_of(host.name) for host in hosts)]


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterable[TeammateStatus | Wait]:
    from .status import described

    return described(mailbox)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterable[Finding]:
    from .checks import findings

    return findings(mailbox._plugins)


@hookimpl
def ainbox_uninstall() -> Iterable[Removal]:
    from .checks import removals

    return removals()
