"""What a pull does with a retraction: its original leaves the inbox, and only a reader who saw it is told.

A retraction is mail, so it is signed, sealed and carried like any other.
"""

from __future__ import annotations

import os

from ainbox._core.config import kept
from ainbox._core.context import Context
from ainbox._core.errors import StorageError
from ainbox._core.exchange import receipts
from ainbox._core.message import storage
from ainbox._core.message.model import Message, file_name, is_retraction, signature_in
from ainbox._core.message.storage import Stored
from ainbox._core.shown import Shown, mail_key
from ainbox._core.system import files

from . import decrypt, lookup, routing
from .inbox import Inbox

_WAS_SHOWN = ".shown"
"""The ending of an empty file beside a retracted one. It outlasts a crash before the reader is told."""


def withdraws(context: Context, retraction: Message, original: Message) -> bool:
    """Only its sender can retract a message, and a signed one only with a signature."""
    names = (retraction.in_reply_to, retraction.sender, retraction.to)
    if names != (original.id, original.sender, original.to) or not is_retraction(retraction):
        return False
    if signature_in(original) is None:
        return True
    return decrypt.verdict_on(context, retraction).status in ("verified", "unchecked")


def apply(context: Context, retraction: Message, pulled: list[Stored]) -> bool:
    """Returns whether the reader is to get `retraction`, as it does in any doubt. It is safe to repeat."""
    workspace = context.workspace
    try:
        folders = (workspace.inbox, workspace.archive, workspace.retracted_inbox)
        held = lookup.candidates(context, retraction.in_reply_to or "", folders)
    except StorageError:
        return True
    original = next((one for one in [*held, *pulled] if withdraws(context, retraction, one.message)), None)
    if original is None:
        return True
    if original not in held:  # The pull then drops it, as a copy of one that is here.
        return bool(storage.store_all(workspace.retracted_inbox, [original.message]))
    marker = os.path.join(workspace.retracted_inbox, original.name + _WAS_SHOWN)
    is_withdrawn = os.path.dirname(original.place) == workspace.retracted_inbox
    return not (is_withdrawn or _withdraw(context, original, marker)) or files.is_taken(marker)


def _withdraw(context: Context, original: Stored, marker: str) -> bool:
    """False if it has been read, or is being read."""
    workspace, message = context.workspace, original.message
    with Inbox(context).exclusive(os.path.basename(original.place), patient=False) as alone:
        if not alone or files.is_taken(os.path.join(workspace.archive, original.name)):
            return False
        if os.path.dirname(original.place) != workspace.inbox or not files.is_taken(original.place):
            return False
        if mail_key(message.id) in Shown(context, "preview"):
            files.replace(marker, b"")
        with context.ignoring_errors():  # It is no longer unread, and will never count as lost.
            receipts.note_given_up(context.exchange, message.to, message.sender, message.id)
        kept.forget_mail(routing.own_project(context), [file_name(message)])
        files.move(original.place, workspace.retracted_inbox)
    return True
