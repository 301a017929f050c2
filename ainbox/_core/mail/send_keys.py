"""Send keys. A key's record is committed together with its messages, so a repeat makes no new ones."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import replace

from ainbox._core.context import Session
from ainbox._core.errors import ConflictError, InvalidValueError, Malformed, StorageError
from ainbox._core.message import ids
from ainbox._core.message.model import Message
from ainbox._core.system import clock, files
from ainbox._core.system.text import clip, valid_unicode

from . import dispatch
from .compose import Letter, copies


class SendKey:
    """One sender's key in one workspace."""

    def __init__(self, session: Session, key: str) -> None:
        if not key.strip():
            raise InvalidValueError("The send key is empty", "Give a key, or leave the option out.")
        self._key = valid_unicode(key, "send key")
        self._sender = session.agent
        self.file_name = f"{ids.digest(session.agent, self._key)[:32]}.json"
        self._path = os.path.join(dispatch.keys_folder(session.workspace), self.file_name)

    def first_send(self, letter: Letter) -> list[Message] | None:
        """The messages that this key has made, whoever is in their group by now. None if it is new."""
        stored = files.read_bytes(self._path)
        if stored is None:
            return None
        try:
            record = json.loads(stored)
            if record["input"] == _fingerprint(letter):
                expiry = record["expires_at"] and clock.parse_time(record["expires_at"])
                stamps = [(made, clock.parse_time(sent_at)) for made, sent_at in record["messages"].values()]
                if not stamps or not all(ids.is_id(made) for made, _ in stamps):
                    raise ValueError(stamps)
                first = copies(
                    letter._replace(to=list(record["messages"]), expires_at=expiry), self._sender, stamps
                )
                return [replace(message, encrypted=record.get("encrypted") is True) for message in first]
        except (ValueError, KeyError, TypeError, AttributeError, Malformed):
            raise StorageError(
                f"The record of the send key, {self._path}, is damaged",
                "See in sent/ whether the message went; if not, use a new key.",
            ) from None
        raise ConflictError(
            f"The send key {clip(self._key)!r} was already used for a different message",
            "Repeat the first input exactly, or use a new key.",
        )

    def record(self, letter: Letter, messages: Sequence[Message]) -> bytes:
        record = {
            "input": _fingerprint(letter),
            "messages": {
                message.to: [message.id, clock.format_time(message.sent_at)] for message in messages
            },
            "expires_at": clock.format_optional(letter.expires_at),
            "encrypted": messages[0].encrypted,
        }
        return json.dumps(record).encode()


def _fingerprint(letter: Letter) -> str:
    """Stored keys outlive releases, so what goes into this may never change."""
    routing = [
        sorted(letter.audience or letter.to),
        letter.correlation_id,
        letter.expiry_as_given,
        letter.in_reply_to,
        *(["encrypt"] if letter.encrypt else []),
    ]
    return ids.digest(json.dumps([routing, letter.fields], sort_keys=True), letter.subject, letter.body)
