"""Registers the hosts, their commands, and their part in `init -g`, `doctor` and `uninstall`."""

from __future__ import annotations

from collections.abc import Iterator

from ainbox._api import Mailbox, context_of
from ainbox._hosts.adapters.host import Host, known_hosts
from ainbox._plugins.checks import Finding, Removal
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl
from ainbox._plugins.manager import Plugins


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
    from ainbox._hosts.adapters.claude import Claude
    from ainbox._hosts.adapters.codex import Codex
    from ainbox._hosts.adapters.copilot import Copilot
    from ainbox._hosts.adapters.gemini import Gemini
    from ainbox._hosts.adapters.opencode import OpenCode
    from ainbox._hosts.adapters.qwen import Qwen

    return [Claude(), Copilot(), Codex(), Gemini(), Qwen(), OpenCode()]


@hookimpl
def ainbox_user_setup(mailbox: Mailbox, dry_run: bool, allow: bool | None) -> Iterator[Finding]:
    from . import permissions, setup

    hosts = known_hosts(mailbox._plugins)
    yield from setup.set_up(hosts, dry_run=dry_run)
    if allow is None:
        yield permissions.mention()
    elif allow:
        yield from permissions.allow(list(filter(setup.is_in_use, hosts)), mailbox._plugins, dry_run=dry_run)
    else:
        yield from permissions.take_back(dry_run=dry_run)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from . import checks, permissions

    hosts = known_hosts(mailbox._plugins)
    yield from checks.findings(hosts, context_of(mailbox))
    yield from permissions.findings(hosts, mailbox._plugins)


@hookimpl
def ainbox_uninstall() -> Iterator[Removal]:
    from . import checks, permissions

    yield from permissions.removals()
    # The command's own plugins have warned already.
    yield from checks.removals(known_hosts(Plugins(lambda warning: None)))
