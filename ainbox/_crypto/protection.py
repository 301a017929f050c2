"""Sealing and signing with an agent's keys and the user's pins.

A seal holds the whole message file, so it cannot be passed off under another header. The signature is
made last, over the sealed form, so it can be checked without opening anything.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from ainbox._core.context import Context
from ainbox._core.errors import MailboxError, Malformed
from ainbox._core.mail.protection import UNSIGNED, Protection, Verdict
from ainbox._core.message import format, header
from ainbox._core.message.model import (
    QUESTION_FIELD,
    SEALED_FIELD,
    SEALED_SUBJECT,
    SEALED_WITH,
    SIGNATURE_FIELD,
    Message,
    is_question,
    signature_in,
)
from ainbox._core.system import caches, clock, text
from ainbox._core.system.text import clip

from . import cards, primitives, private_keys
from .cards import Card
from .pins import Pins
from .private_keys import PrivateKeys

_MAIL = "mail"


class KeyProtection(Protection):
    def __init__(self, context: Context) -> None:
        primitives.libraries()
        self._context = context
        self._pins = Pins(context)
        self._loaded: tuple[list[int], PrivateKeys] | None = None
        self._is_published = False

    def check_recipient(self, name: str) -> None:
        self._card_to_encrypt_to(name)

    def sealed(self, message: Message) -> Message:
        readers = [
            self._card_to_encrypt_to(message.to),
            *([self._own().card] if self._context.has_keys else []),
        ]
        recipients = list(dict.fromkeys(card.age_recipient for card in readers))
        body = primitives.encrypt(format.render(message).encode(), recipients)
        # Like the routing, the mark of a question is not encrypted.
        fields = {QUESTION_FIELD: "true"} if is_question(message) else {}
        return replace(
            message, subject=SEALED_SUBJECT, body=body, fields={**fields, SEALED_FIELD: SEALED_WITH}
        )

    def opened(self, message: Message) -> Message:
        inside = format.parse(text.decode(primitives.decrypt(message.body, self._own().identities)))
        if _routing(inside) != _routing(message):
            raise Malformed("it was encrypted under another header than the one it has")
        if format.body_size(inside.body) > format.MAX_BODY:
            raise Malformed(format.BODY_TOO_LONG)
        return replace(inside, received_at=message.received_at, read_at=message.read_at)

    def signed(self, message: Message) -> Message:
        as_read = replace(format.parse(format.render_header(message)), body=message.body)
        signature = self._sign(_MAIL, _content(as_read), message.sent_at)
        return replace(message, fields={**message.fields, SIGNATURE_FIELD: signature})

    def verdict(self, message: Message) -> Verdict:
        return self._verify(message.sender, signature_in(message), _MAIL, _content(message), message.sent_at)

    def signed_record(self, purpose: str, record: Mapping[str, Any]) -> dict[str, Any]:
        return {**record, SIGNATURE_FIELD: self._sign(purpose, _unsigned(record), clock.now())}

    def record_verdict(self, purpose: str, record: Mapping[str, Any], author: str, at: datetime) -> Verdict:
        return self._verify(author, record.get(SIGNATURE_FIELD), purpose, _unsigned(record), at)

    def _sign(self, purpose: str, content: object, at: datetime) -> str:
        own = self._own()
        private_keys.note_signing(self._context, at)
        if not self._is_published:  # The agent may have come to another exchange since it made its keys.
            with suppress(MailboxError, OSError):
                exchange, name = self._context.exchange, self._context.agent
                if exchange.get(cards.COLLECTION, name) is None:
                    exchange.put(cards.COLLECTION, name, own.card.stored, replacing=None)
                self._is_published = True
        return primitives.sign(own.signing_key, purpose, content)

    def _verify(self, author: str, signature: object, purpose: str, content: object, at: datetime) -> Verdict:
        if signature is None:
            return UNSIGNED
        try:
            card = self._own().card if self._is_own(author) else self._pins.trusted(author)
            if card is None:
                raise Malformed(f"{clip(author)!r} has published no key")
            if card.has_signed(signature, purpose, content, at):
                return Verdict("verified")
            newer = self._pins.published(author)
            if newer and newer.has_signed(signature, purpose, content, at):
                raise Malformed(f"the key of {clip(author)!r} has changed, and is not trusted yet")
        except Malformed as fault:
            return Verdict("invalid", str(fault))
        return Verdict("invalid", "its signature does not match")

    def _card_to_encrypt_to(self, name: str) -> Card:
        return self._own().card if self._is_own(name) else self._pins.to_encrypt_to(name)

    def _is_own(self, name: str) -> bool:
        return name == self._context.agent and self._context.has_keys

    def _own(self) -> PrivateKeys:
        """Read again after a rotation, which a process that waits for mail may outlive."""
        folder = self._context.keys_folder
        stamps = [
            caches.change_stamp(os.path.join(folder, name))
            for name in (private_keys.IDENTITIES, private_keys.SIGNING)
        ]
        if self._loaded is None or self._loaded[0] != stamps:
            self._loaded = (
                stamps if all(map(caches.is_settled, stamps)) else [],
                private_keys.load(self._context),
            )
        return self._loaded[1]


def _routing(message: Message) -> dict[str, str | None]:
    return {
        "id": message.id,
        "to": message.to,
        "from": message.sender,
        "sent_at": clock.format_time(message.sent_at),
        "correlation_id": message.correlation_id,
        "expires_at": clock.format_optional(message.expires_at),
        "in_reply_to": message.in_reply_to,
    }


def _content(message: Message) -> dict[str, object]:
    """What is signed: not the times of receipt and reading, nor space around the body, which 0.2 trims."""
    written = {**message._route.fields, **message.fields}
    fields = [[header.folded_key(key), value] for key, value in written.items()]
    fields = [field for field in fields if field != [SIGNATURE_FIELD, signature_in(message)]]
    body = message.body.replace("\r\n", "\n").lstrip("\n").rstrip()
    return {**_routing(message), "subject": message.subject, "fields": sorted(fields), "body": body}


def _unsigned(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key != SIGNATURE_FIELD}
