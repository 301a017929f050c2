"""Registers the hosts, their commands, and their part in `init -g`, `doctor` and `uninstall`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._extend.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from .._api import Mailbox
    from .._core.upkeep import Finding, Removal
    from .host import Host


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__,
        "Hosts",
        ("name", "Give this host session a name of its own.", "commands:name"),
        ("hook", "Answer a hook of an agent's host.", "commands:hook"),
    )


@hookimpl
def ainbox_hosts() -> list[Host]:
    from .claude import Claude
    from .codex import Codex
    from .copilot import Copilot
    from .gemini import Gemini

    return [Claude(), Copilot(), Codex(), Gemini()]


@hookimpl
def ainbox_user_setup(mailbox: Mailbox, dry_run: bool) -> Iterator[Finding]:
    from .host import known_hosts
    from .integration import set_up

    return set_up(known_hosts(mailbox._plugins), dry_run=dry_run)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .._api import session_of
    from .host import known_hosts
    from .upkeep import findings

    return findings(known_hosts(mailbox._plugins), session_of(mailbox))


@hookimpl
def ainbox_uninstall() -> Iterator[Removal]:
    from .._extend.manager import Plugins
    from .host import known_hosts
    from .upkeep import removals

    # The command's own plugins have warned already.
    return removals(known_hosts(Plugins(lambda warning: None)))
