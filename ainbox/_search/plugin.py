"""Registers `search`, and the mail folders as its sources."""

from __future__ import annotations

from ainbox._api import Mailbox, context_of
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl
from ainbox._plugins.search import Source


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__, "Mail", ("search", "Find words in your mail and notes.", "commands:search")
    )


@hookimpl
def ainbox_search_sources(mailbox: Mailbox) -> list[Source]:
    from .folders import sources

    return sources(context_of(mailbox))
