"""Send keys. A key is recorded before its messages, so a repeat after a crash makes the same ones."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any

from . import clock, files, ids
from .errors import ConflictError, InvalidValueError, Malformed, StorageError
from .letter import Letter
from .message import Message
from .session import Session
from .text import clip, valid_unicode


class SendKey:
    """One sender's key in one workspace. The caller holds the outbox lock."""

    def __init__(self, session: Session, key: str) -> None:
        if not key.strip():
            raise InvalidValueError("The send key is empty", "Give a key, or leave the option out.")
        self._key = valid_unicode(key, "send key")
        name = ids.digest(session.agent, self._key)[:32]
        self._path = os.path.join(session.workspace.state, "send-keys", f"{name}.json")
        self._record: dict[str, Any] = {}

    @property
    def is_complete(self) -> bool:
        return bool(self._record["complete"])

    def first_messages(self, letter: Letter, fresh: list[Message]) -> list[Message]:
        """The messages that this key made first: `fresh`, if it is new."""
        fingerprint = _fingerprint(letter)
        stored = files.read_bytes(self._path)
        if stored is None:
            self._record = {
                "input": fingerprint,
                "messages": {
                    message.to: [message.id, clock.format_time(message.sent_at)] for message in fresh
                },
                "expires_at": clock.format_optional(letter.expires_at),
                "complete": False,
            }
            self._save()
            return fresh
        try:
            self._record = {"complete": False, **json.loads(stored)}
            if self._record["input"] == fingerprint:
                return [self._as_recorded(message) for message in fresh]
        except (ValueError, KeyError, TypeError, Malformed):
            raise StorageError(
                f"The record of the send key, {self._path}, is damaged",
                "See in sent/ whether the message went; if not, use a new key.",
            ) from None
        raise ConflictError(
            f"The send key {clip(self._key)!r} was already used for a different message",
            "Repeat the first input exactly, or use a new key.",
        )

    def complete(self) -> None:
        if not self.is_complete:
            self._record["complete"] = True
            self._save()

    def _as_recorded(self, message: Message) -> Message:
        message_id, sent_at = self._record["messages"][message.to]
        if not ids.is_id(message_id):
            raise ValueError(message_id)
        expiry = self._record["expires_at"]
        expires_at = clock.parse_time(expiry) if expiry else None
        return replace(message, id=message_id, sent_at=clock.parse_time(sent_at), expires_at=expires_at)

    def _save(self) -> None:
        files.replace(self._path, json.dumps(self._record).encode())


def _fingerprint(letter: Letter) -> str:
    """Stored keys outlive releases, so what goes into this may never change."""
    routing = [sorted(letter.to), letter.correlation_id, letter.expiry_as_given, letter.in_reply_to]
    return ids.digest(json.dumps([routing, letter.fields], sort_keys=True), letter.subject, letter.body)
