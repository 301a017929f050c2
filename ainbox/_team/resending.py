"""Sending again what is in `sent/`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ainbox._core.context import Context
from ainbox._core.errors import ConflictError
from ainbox._core.exchange import presence, receipts
from ainbox._core.mail import encrypt, sync
from ainbox._core.message.model import Message, is_expired
from ainbox._core.message.storage import ID_TAKEN

from .deliveries import own_message


class Resent(NamedTuple):
    id: str
    to: str
    outcome: Literal["resent", "pushed", "waiting"]


def resend(context: Context, typed_ids: Iterable[str]) -> list[Resent]:
    """Each goes as it was, with its id and signature, so a workspace that still has it drops the copy."""
    found = {stored.message.id: stored for stored in (own_message(context, typed) for typed in typed_ids)}
    for stored in found.values():
        if is_expired(stored.message):
            raise ConflictError(
                f"Message {stored.message.id} has expired, so nothing was sent",
                f"`mailbox send --now --draft {shlex.quote(stored.place)} --expires-at 1h` sends it anew.",
            )
        is_sent = os.path.dirname(stored.place) != context.workspace.outbox
        if is_sent and context.settings.encrypts_now() and encrypt.has_plain_text(stored.message):
            raise ConflictError(
                f"Message {stored.message.id} is plain text and `encrypt` is set, so nothing was sent",
                f"`mailbox send --now --draft {shlex.quote(stored.place)}` sends it anew, encrypted.",
            )
    presence.announce(context)
    queued = {id for id, stored in found.items() if os.path.dirname(stored.place) == context.workspace.outbox}
    if queued:
        sync.push(context)
    return [
        Resent(id, stored.message.to, "pushed" if id in queued else _publish_again(context, stored.message))
        for id, stored in found.items()
    ]


def _publish_again(context: Context, message: Message) -> Literal["resent", "waiting"]:
    if context.exchange.holds(message):
        return "waiting"
    # Before it, so that the log has the steps in their order.
    with context.ignoring_errors():
        receipts.note(context.exchange, "resent", [message])
    if context.exchange.adopt([message]):
        raise ConflictError(f"Cannot send {message.id} again: {ID_TAKEN}", "Send its text as a new message.")
    with context.ignoring_errors():
        receipts.note(context.exchange, "sent", [message])
    return "resent"
