"""Sending again what is in `sent/`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ainbox._core import presence
from ainbox._core.context import Session
from ainbox._core.errors import ConflictError
from ainbox._core.exchange import receipts
from ainbox._core.mail import encrypt, sync
from ainbox._core.message.model import Message, is_expired
from ainbox._core.message.storage import ID_TAKEN

from .deliveries import own_message


class Resent(NamedTuple):
    id: str
    to: str
    outcome: Literal["resent", "pushed", "waiting"]


def resend(session: Session, typed_ids: Iterable[str]) -> list[Resent]:
    """Each goes as it was, with its id and signature, so a workspace that still has it drops the copy."""
    found = {stored.message.id: stored for stored in (own_message(session, typed) for typed in typed_ids)}
    for stored in found.values():
        if is_expired(stored.message):
            raise ConflictError(
                f"Message {stored.message.id} has expired, so nothing was sent",
                f"`mailbox send --now --draft {shlex.quote(stored.place)} --expires-at 1h` sends it anew.",
            )
        is_sent = os.path.dirname(stored.place) != session.workspace.outbox
        if is_sent and session.settings.encrypts_now() and encrypt.has_plain_text(stored.message):
            raise ConflictError(
                f"Message {stored.message.id} is plain text and `encrypt` is set, so nothing was sent",
                f"`mailbox send --now --draft {shlex.quote(stored.place)}` sends it anew, encrypted.",
            )
    presence.announce(session)
    queued = {id for id, stored in found.items() if os.path.dirname(stored.place) == session.workspace.outbox}
    if queued:
        sync.push(session)
    return [
        Resent(id, stored.message.to, "pushed" if id in queued else _publish_again(session, stored.message))
        for id, stored in found.items()
    ]


def _publish_again(session: Session, message: Message) -> Literal["resent", "waiting"]:
    if session.exchange.holds(message):
        return "waiting"
    # Before it, so that the log has the steps in their order.
    with session.aside():
        receipts.note(session, "resent", [message])
    if session.exchange.adopt([message]):
        raise ConflictError(f"Cannot send {message.id} again: {ID_TAKEN}", "Send its text as a new message.")
    with session.aside():
        receipts.note(session, "sent", [message])
    return "resent"
