"""channel-config.yaml: what is pushed to a model, and whose words may reach one unasked."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ainbox._core.errors import InvalidValueError, MailboxError, storage_error
from ainbox._core.message.names import normal_name
from ainbox._core.system.text import clip

from . import config_file, paths
from .settings import truth_of

DEFAULTS = {
    "enabled": "true",
    "pollIntervalMs": "2000",
    "autoSyncIntervalMs": "0",
    "allowlistEnforced": "false",
    "allowlist": "[]",
}
_RANGES = {"pollIntervalMs": range(250, 60_001), "autoSyncIntervalMs": range(86_400_001)}

Admission = Callable[[str | None], bool]
"""Takes a sender, or None for what comes from no agent."""


def path() -> str:
    return os.path.join(paths.global_folder(), "channel-config.yaml")


def everyone(sender: str | None) -> bool:
    """The `Admission` while no allowlist is enforced."""
    return True


def admission(warn: Callable[[str], None]) -> Admission:
    """Whose mail and notices may be put before a model unasked. Unusable settings let no agent through."""
    try:
        settings = ChannelSettings()
        if not settings.allowlist_enforced:
            return everyone
        allowed = frozenset(settings.allowlist)
    except (MailboxError, OSError) as error:
        cause = storage_error(error) if isinstance(error, OSError) else error
        warn(f"No mail is announced, since the allowlist cannot be read: {cause}")
        allowed = frozenset()
    return lambda sender: sender is None or sender in allowed


def milliseconds(key: str, value: str, what: str) -> int:
    allowed = _RANGES[key]
    digits = value.strip().removesuffix(".0")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 20 and int(digits) in allowed):
        raise InvalidValueError(
            f"{what} is {clip(value)!r}",
            f"Give a whole number of milliseconds from {allowed[0]} to {allowed[-1]}.",
        )
    return int(digits)


class ChannelSettings:
    """The file as it is when this is made. Each value is checked on use, so one fault spoils no other."""

    def __init__(self) -> None:
        self.path = path()
        self.stored = config_file.read_with_empty(self.path)

    @cached_property
    def enabled(self) -> bool:
        return truth_of(self._single("enabled"), f"enabled in {self.path}")

    @cached_property
    def poll_interval_ms(self) -> int:
        return self._milliseconds("pollIntervalMs")

    @cached_property
    def auto_sync_interval_ms(self) -> int:
        return self._milliseconds("autoSyncIntervalMs")

    @cached_property
    def allowlist_enforced(self) -> bool:
        if self.spellings("allowlistEnforced") and self._value("allowlistEnforced") is None:
            raise InvalidValueError(
                f"allowlistEnforced in {self.path} has no value", "Set it to true or false."
            )
        if truth_of(self._single("allowlistEnforced"), f"allowlistEnforced in {self.path}"):
            return True
        known = [typed for key in DEFAULTS for typed in self.spellings(key)]
        config_file.refuse_near_miss(self.path, self.stored, "allowlistEnforced", known)
        return False

    @cached_property
    def allowlist(self) -> list[str]:
        value = self._value("allowlist") or []
        entries = [value] if isinstance(value, str) else value
        if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
            raise InvalidValueError(
                f"allowlist in {self.path} is not a list of names", "Write it like [alice, bob]."
            )
        names = (normal_name(name) for entry in entries for name in entry.split(","))
        return list(dict.fromkeys(filter(None, names)))

    def spellings(self, key: str) -> list[str]:
        """`allowlist_enforced` counts too: to pass it over would leave the allowlist off without a word."""
        return [typed for typed in self.stored if typed.replace("_", "") == key.lower()]

    def _value(self, key: str) -> Any:
        values = [self.stored[typed] for typed in self.spellings(key) if self.stored[typed] is not None]
        if any(value != values[0] for value in values):
            raise InvalidValueError(f"{key} is set twice in {self.path}", "Remove one of the lines.")
        return values[0] if values else None

    def _single(self, key: str) -> str:
        value = self._value(key)
        if value is None:
            return DEFAULTS[key]
        if not isinstance(value, str):
            raise InvalidValueError(f"{key} in {self.path} is a list or a mapping", "Give it a single value.")
        return value

    def _milliseconds(self, key: str) -> int:
        return milliseconds(key, self._single(key), f"{key} in {self.path}")
