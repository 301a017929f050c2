"""The settings for NATS. They are the user's alone, and `config` does not list them, in case of secrets."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from ainbox._core.config import paths
from ainbox._core.config.setting_type import Setting, T
from ainbox._core.config.settings import Settings
from ainbox._core.errors import InvalidValueError

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


class _NatsSetting(Setting[T]):
    def __init__(self, name: str, kind: Callable[[str], T] | range, default: T, summary: str) -> None:
        variable = f"MAILBOX_{name.upper()}"
        super().__init__(name, kind, default, summary, variable=variable, user_only=True, _line=None)

    def get(self) -> T:
        return Settings.of_user().get(self)

    def _to_store(self, typed: str) -> str:
        self._parse(typed, "--set")
        return typed


class _File(_NatsSetting[str]):
    def get(self) -> str:
        """A relative path starts in `~/.mailbox`, so that it never finds a project's file."""
        path = super().get()
        return path and os.path.join(paths.global_folder(), os.path.expanduser(path))

    def _to_store(self, typed: str) -> str:
        path = os.path.abspath(os.path.expanduser(super()._to_store(typed)))
        if not os.path.isfile(path):  # It is not shown, since it may be the secret itself.
            raise InvalidValueError(f"The value for {self.name} names no file", "Give the file's path.")
        return path


def _size(typed: str) -> int | None:
    """The units are those of a server's own configuration."""
    match = re.fullmatch(r"([0-9]{1,15}) ?(?:([kmg])i?b)?", typed.lower())
    size = int(match[1]) * _UNITS[match[2] or ""] if match else 0
    if not _UNITS["m"] <= size < 2**63:
        raise ValueError("Give a size of 1MB or more, such as 256MB or 2GB.")
    return size


CREDENTIALS = _File("nats_credentials", str, "", "The file with your login.")
CA = _File("nats_ca", str, "", "The certificate of a private authority.")
CERT = _File("nats_cert", str, "", "Your client certificate.")
KEY = _File("nats_key", str, "", "That certificate's key.")
REPLICAS: _NatsSetting[int | None] = _NatsSetting("nats_replicas", range(1, 6), None, "Copies of the data.")
MAX_BYTES = _NatsSetting("nats_max_bytes", _size, None, "The size of each stream, such as 256MB.")
SERVERS: _NatsSetting[list[str]] = _NatsSetting(
    "nats_servers", list, [], "Servers that get your login if a project names them."
)
SETTINGS = (CREDENTIALS, CA, CERT, KEY, REPLICAS, MAX_BYTES, SERVERS)
