"""Registers `keys`, the protection of mail, and the checks of both."""

from __future__ import annotations

from collections.abc import Iterator

from ainbox._api import Mailbox, context_of
from ainbox._core.context import Context
from ainbox._core.mail.protection import Protection
from ainbox._plugins.checks import Finding
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__, "Setup", ("keys", "Manage the keys that sign and encrypt.", "commands:keys")
    )


@hookimpl
def ainbox_protection(context: Context) -> Protection:
    from .protection import KeyProtection

    return KeyProtection(context)


@hookimpl
def ainbox_forget(context: Context, agent: str) -> None:
    from .keyring import withdraw_if_unused

    withdraw_if_unused(context, agent)


@hookimpl
def ainbox_agent_moved(context: Context) -> None:
    if context.has_keys:
        from .keyring import publish_again

        publish_again(context)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .checks import findings

    return findings(context_of(mailbox))
