"""Registers `prune`, and the work behind `send --batch`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from ainbox._api import Mailbox
    from ainbox._core.message.model import Message


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(__package__, "Mail", ("prune", "Delete old read and sent mail.", "commands:prune"))


@hookimpl
def ainbox_queue_batch(mailbox: Mailbox, text: str, defaults: dict[str, object]) -> list[Message]:
    from .queue import queue_batch

    return queue_batch(mailbox, text, defaults)
