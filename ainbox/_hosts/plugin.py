"""Registers the hosts, their commands, and their part in `init -g`, `doctor` and `uninstall`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._extend.hookspecs import Command, hookimpl

if TYPE_CHECKING:
    from .host import Host

_COMMANDS = (
    ("name", "Give this host session a name of its own."),
    ("hook", "Answer a hook of an agent's host."),
)


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command(name, summary, f"{__package__}.commands:{name}", section="Hosts")
        for name, summary in _COMMANDS
    ]


@hookimpl
def ainbox_hosts() -> list[Host]:
    from .claude import Claude
    from .copilot import Copilot

    return [Claude(), Copilot()]
