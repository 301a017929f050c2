"""Registers `waker`, and the lines on wake-ups in `init -g` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ainbox._api import Mailbox, context_of
from ainbox._core.config.setting_type import Setting
from ainbox._plugins.checks import Finding
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

from .settings import SETTINGS


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        "ainbox._hosts", "Hosts", ("waker", "Wake an idle agent for its host.", "commands:waker")
    )


@hookimpl
def ainbox_user_setup(mailbox: Mailbox, dry_run: bool) -> Iterator[Finding]:
    from .checks import of_setting

    yield of_setting()


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:

    from .checks import of_sessions, of_setting, of_workspace

    yield of_setting()
    yield from of_workspace(context_of(mailbox).settings)
    yield from of_sessions()


@hookimpl
def ainbox_settings() -> Iterable[Setting[Any]]:
    return SETTINGS
