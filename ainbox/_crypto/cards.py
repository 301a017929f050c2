"""A card is an agent's public keys, signed by the current one. The exchange and the pins hold cards."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple

from ainbox._core.errors import Malformed
from ainbox._core.message import ids
from ainbox._core.system import clock

from . import primitives

COLLECTION = "keys"
_PURPOSE = "keys"


class Card(NamedTuple):
    signing_key: str
    age_recipient: str
    former: dict[str, datetime]
    """Earlier signing keys, each with the time until which it was in use."""
    stored: dict[str, Any]

    @property
    def fingerprint(self) -> str:
        """It need not include the former keys, since the current one has signed the list of them."""
        digits = ids.digest(self.signing_key, self.age_recipient)[:32]
        return "-".join(digits[start : start + 8] for start in range(0, 32, 8))

    def has_signed(self, signature: object, purpose: str, content: object, at: datetime) -> bool:
        keys = [self.signing_key, *(key for key, until in self.former.items() if at <= until)]
        return any(primitives.verifies(key, signature, purpose, content) for key in keys)


def make(name: str, private_key: str, age_recipient: str, former: dict[str, str]) -> Card:
    content = {
        "schema": 1,
        "name": name,
        "signing_key": primitives.public_signing_key(private_key),
        "age_recipient": age_recipient,
        "former": former,
    }
    return read(name, {**content, "signature": primitives.sign(private_key, _PURPOSE, content)})


def read(name: str, stored: object) -> Card:
    """Raises `Malformed`."""
    if not isinstance(stored, dict):
        raise Malformed("it is not a readable JSON object")
    content = {key: value for key, value in stored.items() if key != "signature"}
    signing_key, recipient, former = (content.get(key) for key in ("signing_key", "age_recipient", "former"))
    if not (isinstance(signing_key, str) and isinstance(recipient, str) and isinstance(former, dict)):
        raise Malformed("it lacks a key")
    if content.get("name") != name or not primitives.verifies(
        signing_key, stored.get("signature"), _PURPOSE, content
    ):
        raise Malformed("it was altered, or made for another name")
    primitives.check_recipient(recipient)
    return Card(
        signing_key, recipient, {key: clock.parse_time(str(until)) for key, until in former.items()}, stored
    )
