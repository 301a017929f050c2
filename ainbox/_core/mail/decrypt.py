"""Verifying and decrypting a stored message for its reader.

The file is never changed, so code that moves or quotes it sees no plain text.
"""

from __future__ import annotations

import os
from dataclasses import replace

from ainbox._core.context import Context
from ainbox._core.errors import MailboxError, Malformed
from ainbox._core.message.model import (
    Message,
    is_expiry_notice,
    is_from_person,
    is_marked,
    is_sealed,
    signature_in,
    without_marks,
    without_person_mark,
)
from ainbox._core.message.storage import Stored
from ainbox._core.system import files

from . import set_aside
from .protection import UNSIGNED, Verdict

_NO_KEYS = "it is encrypted, and this user has no keys for the name"


def decrypt_and_verify(context: Context, stored: Stored | None) -> Stored | None:
    """All mail passes through this on its way to a reader. None if it is set aside, or cannot be opened."""
    if stored and (context.is_protected or is_marked(stored.message)):
        stored = _opened(context, stored)
    if stored and stored.message.fields and not is_from_person(stored.message):
        return stored._replace(message=without_person_mark(stored.message))
    return stored


def _opened(context: Context, stored: Stored) -> Stored | None:
    message = stored.message
    is_unread = os.path.dirname(stored.place) == context.workspace.inbox
    verdict = verdict_on(context, message)
    if is_unread and is_refused(context, message, verdict):
        with context.warn_on_error("Mail that require_signed refuses was left in the inbox"):
            set_aside.keep(context, stored, verdict.cause)
            files.remove(stored.place)
        return None
    if is_sealed(message):
        try:
            if not context.has_keys:
                raise Malformed(_NO_KEYS)
            message = replace(context.protection.opened(message), encrypted=True)
        except Malformed as fault:
            if is_unread:
                context.report_damage(stored.place, str(fault))
                return None
            message = replace(message, body=f"(Not shown: {fault}.)\n", encrypted=True)
    return stored._replace(message=replace(without_marks(message), signature=verdict.status))


def verdict_on(context: Context, message: Message) -> Verdict:
    if signature_in(message) is None:
        return UNSIGNED
    if context.requires_signed:
        return context.protection.verdict(message)
    try:
        protection = context.protection
    except MailboxError:
        if context.has_keys:
            raise
        return Verdict("unchecked")  # An agent without the crypto extra still gets signed mail.
    with context.warn_on_error("A signature was not checked"):
        return protection.verdict(message)
    return Verdict("unchecked")


def is_refused(context: Context, message: Message, verdict: Verdict) -> bool:
    """Mail that AInbox makes by itself has no author who could sign it."""
    if verdict.status == "verified" or not context.requires_signed:
        return False
    return verdict != UNSIGNED or not (is_expiry_notice(message) or context.is_vouched_for(message))
