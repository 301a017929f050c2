"""Sealing and signing mail before it is first stored, so that no program can push it as plain text."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from . import files, message_format
from .errors import ConflictError, InvalidValueError, NotFoundError
from .letter import Letter, check_header
from .message import Message, is_invitation, is_sealed, signature_in, without_marks
from .message_files import Stored
from .session import Session
from .text import clip


def must_seal(session: Session, letter: Letter) -> bool:
    if letter.is_public:
        return False
    return letter.encrypt or session.settings.encrypt.value == "true" or _answers_sealed(session, letter)


def _answers_sealed(session: Session, letter: Letter) -> bool:
    """An answer repeats the subject, and often more."""
    if letter.in_reply_to:
        from . import threads

        with suppress(NotFoundError, InvalidValueError):
            return threads.find_any(session, letter.in_reply_to).encrypted
    return False


def check_recipients(session: Session, letter: Letter) -> None:
    for name in letter.to if must_seal(session, letter) else ():
        session.protection.check_recipient(name)


def protected(session: Session, letter: Letter, messages: list[Message]) -> list[tuple[Message, Message]]:
    """Each message as its sender knows it, and as it is to be stored."""
    seals, signs = must_seal(session, letter), session.has_keys
    if session.requires_signed and not signs:
        session.warn_once(
            "This mail is unsigned, so agents with require_signed set it aside. Run `mailbox keys init`."
        )
    pairs = []
    for message in messages:
        stored = session.protection.sealed(message) if seals else message
        stored = session.protection.signed(stored) if signs else stored
        check_header(stored)
        pairs.append((replace(message, encrypted=seals), stored))
    return pairs


def sealed_in_outbox(session: Session, stored: Stored) -> Stored | None:
    """For mail that was queued before `encrypt` was set, or by another program. None if it has to stay."""
    if is_sealed(stored.message) or is_invitation(stored.message):
        return stored
    try:
        message = _sealed_late(session, stored.message)
    except (InvalidValueError, ConflictError) as error:
        session.report_damage(stored.place, f"`encrypt` is set, and it is plain text. {error.message}")
        return None
    text = message_format.render(message)
    files.replace(stored.place, text.encode())  # First, since sealing again would give another message.
    return Stored(stored.place, message, text)


def _sealed_late(session: Session, plain: Message) -> Message:
    """It is signed again only if it was before, so a file put into the outbox gains no signature."""
    if plain.sender != session.agent:
        raise InvalidValueError(f"Only a sync as {clip(plain.sender)!r} seals it")
    protection = session.protection
    signs = session.has_keys and signature_in(plain) and protection.verdict(plain).status == "verified"
    sealed = protection.sealed(without_marks(plain))
    return protection.signed(sealed) if signs else sealed
