"""Registers `search`, and the mail folders as its sources."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._api import Mailbox, session_of
from .._extend.hookspecs import Command, hookimpl

if TYPE_CHECKING:
    from .._core.searchable import Source


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command(
            "search", "Find words in your mail and notes.", f"{__package__}.commands:search", section="Mail"
        )
    ]


@hookimpl
def ainbox_search_sources(mailbox: Mailbox) -> list[Source]:
    from .folders import sources

    return sources(session_of(mailbox))
