"""Registers `plugins`, `doctor` and `uninstall`, and the checks that belong to no other feature."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl
from ainbox._plugins.settings import all_settings

if TYPE_CHECKING:
    from ainbox._plugins.checks import Finding


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__,
        "Setup",
        ("plugins", "List, add or remove plugins.", "plugin_commands:plugins"),
        ("doctor", "Check the install, settings, folders and plugins.", "doctor_commands:doctor"),
        ("uninstall", "Take back what was installed. Mail stays.", "uninstall_commands:uninstall"),
    )


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from . import checks

    yield from checks.of_program()
    yield from checks.of_mailbox(context_of(mailbox), all_settings(mailbox._plugins).values())
