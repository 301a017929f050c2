"""Registers `doctor` and `uninstall`, and the checks that belong to no other feature."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._extend.hookspecs import Command, hookimpl

if TYPE_CHECKING:
    from .._api import Mailbox
    from .._core.upkeep import Finding

_COMMANDS = (
    ("doctor", "Check the install, settings, folders and plugins."),
    ("uninstall", "Take back what was installed. Mail stays."),
)


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command(name, summary, f"{__package__}.commands:{name}", section="Setup")
        for name, summary in _COMMANDS
    ]


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .._api import session_of
    from . import mailbox_checks

    yield from mailbox_checks.findings(session_of(mailbox))
