"""Sealing and signing mail before it is first stored, so that no program can push it as plain text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace

from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, InvalidValueError
from ainbox._core.message import format, ids
from ainbox._core.message.header import folded_key
from ainbox._core.message.model import (
    MARKS,
    QUESTION_FIELD,
    SEALED_SUBJECT,
    Message,
    file_name,
    is_sealed,
    signature_in,
    without_marks,
)
from ainbox._core.message.storage import Stored
from ainbox._core.system import files
from ainbox._core.system.text import clip

from . import lookup
from .compose import Letter, check_header
from .workspace import Workspace

# The Base64 begins with "age-encryption.org/v1".
_ARMOR = (
    r"\s*-----BEGIN AGE ENCRYPTED FILE-----\s+YWdlLWVuY3J5cHRpb24ub3JnL3Yx[A-Za-z0-9+/=\r\n]+"
    r"-----END AGE ENCRYPTED FILE-----\s*"
)


def must_seal(context: Context, letter: Letter) -> bool:
    if letter.is_public:
        return False
    return letter.encrypt or context.settings.encrypt or _answers_sealed(context, letter)


def _answers_sealed(context: Context, letter: Letter) -> bool:
    """An answer repeats the subject, and often more. It counts even if the original cannot be shown."""
    folders = context.workspace.message_folders
    wanted = (letter.in_reply_to or "").strip()
    return bool(wanted) and any(is_sealed(one.message) for one in lookup.candidates(context, wanted, folders))


def check_sealable(context: Context, letter: Letter) -> None:
    """Refuse a missing key now, as queueing the letter would."""
    for name in letter.to if must_seal(context, letter) else ():
        context.protection.check_recipient(name)


def protected(context: Context, letter: Letter, messages: list[Message]) -> list[tuple[Message, Message]]:
    """Each message as its sender knows it, and as it is to be stored."""
    seals, signs = must_seal(context, letter), context.has_keys
    if context.requires_signed and not signs:
        context.warn_once(
            "This mail is unsigned, so agents with require_signed set it aside. Run `mailbox keys init`."
        )
    pairs = []
    for message in messages:
        stored = context.protection.sealed(message) if seals else message
        stored = context.protection.signed(stored) if signs else stored
        check_header(stored)
        if letter.is_public:
            _note_public(context.workspace, stored)
        pairs.append((replace(message, encrypted=seals), stored))
    return pairs


def has_plain_text(message: Message) -> bool:
    """Any file can have the field `encrypted`, so this looks at the rest too."""
    return not (
        is_sealed(message)
        and message.subject == SEALED_SUBJECT
        and all(folded_key(key) in (*MARKS, QUESTION_FIELD) for key in message.fields)
        and re.fullmatch(_ARMOR, message.body)
    )


def sealed_in_outbox(context: Context, stored: Stored) -> Stored | None:
    """For mail that was queued before `encrypt` was set, or by another program. None if it has to stay."""
    if not has_plain_text(stored.message) or _is_public(context.workspace, stored):
        return stored
    sealed = _sealed_by(_sealed_late, context, stored)
    if sealed:  # Stored before the push, since sealing again would give a different message.
        files.replace(sealed.place, sealed.text.encode())
    return sealed


def quotable(context: Context, stored: Stored) -> Stored | None:
    """Received mail as an expiry notice may carry it back to the exchange. None if it has to stay."""
    if not context.settings.encrypts_now() or not has_plain_text(stored.message):
        return stored
    return _sealed_by(lambda context, plain: context.protection.sealed(without_marks(plain)), context, stored)


def _sealed_by(
    seal: Callable[[Context, Message], Message], context: Context, stored: Stored
) -> Stored | None:
    try:
        message = seal(context, stored.message)
    except (InvalidValueError, ConflictError) as error:
        context.report_damage(stored.place, f"`encrypt` is set, and it is plain text. {error.message}")
        return None
    return Stored(stored.place, message, format.render(message))


def _sealed_late(context: Context, plain: Message) -> Message:
    """It is signed again only if it was before, so a file put into the outbox gains no signature."""
    if plain.sender != context.agent:
        raise InvalidValueError(f"Only a sync as {clip(plain.sender)!r} seals it")
    protection = context.protection
    signs = context.has_keys and signature_in(plain) and protection.verdict(plain).status == "verified"
    sealed = protection.sealed(without_marks(plain))
    return protection.signed(sealed) if signs else sealed


def _note_public(workspace: Workspace, message: Message) -> None:
    """Remember that AInbox wrote this very text from a record in the exchange, so it needs no seal.

    A header field cannot say so, since a user can write any field.
    """
    path = os.path.join(workspace.public_notes, file_name(message))
    files.replace(path, ids.digest(format.render(message)).encode())


def _is_public(workspace: Workspace, stored: Stored) -> bool:
    noted = files.read_bytes(os.path.join(workspace.public_notes, stored.name))
    return noted == ids.digest(stored.text).encode()
