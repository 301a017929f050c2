"""Registers `prune`, and the work behind `send --batch`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._extend.hookspecs import Command, hookimpl

if TYPE_CHECKING:
    from .._api import Mailbox
    from .._core.message import Message


@hookimpl
def ainbox_commands() -> list[Command]:
    return [
        Command("prune", "Delete old read and sent mail.", f"{__package__}.commands:prune", section="Mail")
    ]


@hookimpl
def ainbox_queue_batch(mailbox: Mailbox, text: str, defaults: dict[str, object]) -> list[Message]:
    from .queueing import queue_batch

    return queue_batch(mailbox, text, defaults)
