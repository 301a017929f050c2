"""What goes to a server and what comes back, as values that need no nats-py."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

NO_RESPONDERS = "503"


class Request(NamedTuple):
    subject: str
    data: bytes = b""
    headers: Mapping[str, str] | None = None


class Packet(NamedTuple):
    """A reply, or a message that a consumer delivered."""

    subject: str
    data: bytes
    headers: Mapping[str, str]
    reply: str

    @property
    def status(self) -> str | None:
        """Set when the server itself speaks."""
        return None if self.reply or self.data else self.headers.get("Status")


class ServerError(Exception):
    """The servers cannot be used, and asking again at once will not help."""

    def __init__(self, cause: str, hint: str = "", *, was_slow: bool = False) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint
        self.was_slow = was_slow


def api(call: str, **body: Any) -> Request:
    return Request(f"$JS.API.{call}", json.dumps(body).encode() if body else b"")
