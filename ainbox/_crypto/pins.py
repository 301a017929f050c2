"""Other agents' keys. The first card seen for a name is pinned, and only `trust` puts another in its place.

Pins are kept in the user's data folder, which no repository or exchange can write to. Each exchange has
its own.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

from ainbox._core.config.settings import is_url
from ainbox._core.context import Context
from ainbox._core.errors import BusyError, ConflictError, InvalidValueError, Malformed, NotFoundError
from ainbox._core.message import ids
from ainbox._core.message.names import is_name, safe_name
from ainbox._core.system import files, installation
from ainbox._core.system.extras import shell_line
from ainbox._core.system.text import clip

from . import cards
from .cards import Card


def how_to_trust(name: str) -> str:
    command = shell_line(["mailbox", "keys", "trust", name])
    return (
        f"Have your user compare `mailbox keys list` here and at its owner; if they agree, run `{command}`."
    )


class Pins:
    def __init__(self, context: Context) -> None:
        self._context = context
        location = context.settings.shared_root.value
        # Pin under the path as typed too. Otherwise, turning the folder into a link would reset the pins.
        places = (
            [location.partition("://")[2]] if is_url(location) else [location, os.path.realpath(location)]
        )
        self._folders = [
            os.path.join(installation.user_data_folder(), "pins", ids.digest(place)[:32])
            for place in dict.fromkeys(places)
        ]

    def published(self, name: str) -> Card | None:
        """Raises `Malformed`."""
        record = self._context.exchange.get(cards.COLLECTION, name)
        try:
            return record and cards.read(name, record.value)
        except Malformed as fault:
            raise Malformed(f"the key of {clip(name)!r} in the exchange is unusable: {fault}") from None

    def pinned(self, name: str) -> Card | None:
        """Raises `Malformed`: a damaged pin must not let another key in as if it were the first."""
        for path in self._paths(name):
            if files.is_taken(path):
                try:
                    return cards.read(name, json.loads(files.read_bytes(path) or b""))
                except (Malformed, ValueError, RecursionError):
                    raise Malformed(f"the pinned key of {clip(name)!r}, {path}, is damaged") from None
        return None

    def names(self) -> set[str]:
        found = {record.key for record in self._context.exchange.records(cards.COLLECTION)}
        for folder in self._folders:
            for file_name in files.list_folder(folder):
                with suppress(OSError, ValueError, KeyError, TypeError):
                    found.add(json.loads(files.read_bytes(os.path.join(folder, file_name)) or b"")["name"])
        return set(filter(is_name, found))

    def trusted(self, name: str) -> Card | None:
        """The pinned card, after pinning the published one if this is its first use. Raises `Malformed`."""
        missing = [path for path in self._paths(name) if not os.path.lexists(path)]
        card = self.pinned(name) or self.published(name)
        if not (card and missing):
            return card
        for path in missing:
            with files.staged(os.path.dirname(path), _serialized(card)) as temporary:
                files.publish(temporary, path)
            files.sync_folder(os.path.dirname(path))
        return self.pinned(name)

    def to_encrypt_to(self, name: str) -> Card:
        try:
            card = self.trusted(name)
            if card is None:
                raise InvalidValueError(
                    f"{clip(name)!r} has published no key, so mail to it cannot be encrypted",
                    "Have it run `mailbox keys init`.",
                )
            with suppress(BusyError):  # The pinned key is safe to use, whatever the exchange would say.
                if (published := self.published(name)) and published.fingerprint != card.fingerprint:
                    raise Malformed(f"the key of {clip(name)!r} has changed")
        except Malformed as fault:
            raise ConflictError(f"Cannot encrypt, as {fault}", how_to_trust(name)) from None
        return card

    def trust(self, name: str, fingerprint: str | None) -> Card:
        try:
            card = self.published(name)
        except Malformed as fault:
            raise ConflictError(
                f"Nothing was trusted, as {fault}", "Have its owner run `mailbox keys rotate`."
            ) from None
        if card is None:
            raise NotFoundError(f"{clip(name)!r} has published no key", "`mailbox keys list` shows who has.")
        if fingerprint is not None and _digits(fingerprint) != _digits(card.fingerprint):
            raise ConflictError(
                f"The key of {clip(name)!r} in the exchange has another fingerprint, {card.fingerprint}",
                "Check what you typed. If that is right, someone else has published this key.",
            )
        for path in self._paths(name):
            files.replace(path, _serialized(card))
        return card

    def _paths(self, name: str) -> list[str]:
        return [os.path.join(folder, f"{safe_name(name)}.json") for folder in self._folders]


def _serialized(card: Card) -> bytes:
    return json.dumps(card.stored, indent=1).encode() + b"\n"


def _digits(fingerprint: str) -> str:
    return "".join(filter(str.isalnum, fingerprint.lower()))
