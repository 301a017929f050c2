"""Sealing and signing mail before it is first stored, so that no program can push it as plain text."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .errors import InvalidValueError, NotFoundError
from .letter import Letter, check_header
from .message import Message
from .session import Session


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
