"""The allowlist: the senders whose words hooks, wake-ups and the channel may put before a model."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ainbox._core.errors import MailboxError, typed_errors
from ainbox._core.message.names import normal_name

from . import config_file, paths
from .setting_type import Setting, T
from .settings import Settings

Admission = Callable[[str | None], bool]
"""Takes a sender, or None for what comes from no agent."""


def config_path() -> str:
    return os.path.join(paths.global_folder(), "channel-config.yaml")


class CamelCaseSetting(Setting[T]):
    """A user's setting in channel-config.yaml, under the name that AInbox 0.2 gave it."""

    def __init__(
        self, name: str, kind: Callable[[str], T] | range, default: T, summary: str, *, protects: bool = False
    ) -> None:
        super().__init__(name, kind, default, summary, user_only=True, _protects=protects, _line=None)

    def _user_file(self) -> str:
        return config_path()

    def _read(self, path: str) -> dict[str, Any]:
        return config_file.read_with_empty(path)

    def _keys_in(self, config: dict[str, Any]) -> list[str]:
        """`allowlist_enforced` counts too. Ignoring it would silently leave the allowlist off."""
        return [key for key in config if key.replace("_", "") == self.name.lower()]


ENFORCED = CamelCaseSetting(
    "allowlistEnforced", bool, False, "Announce only mail from the allowlist.", protects=True
)
ALLOWLIST: Setting[list[str]] = CamelCaseSetting("allowlist", list, [], "Senders, with commas between them.")


def allowed_names(settings: Settings) -> list[str]:
    return list(dict.fromkeys(map(normal_name, settings.get(ALLOWLIST))))


def everyone(sender: str | None) -> bool:
    """The `Admission` while no allowlist is enforced."""
    return True


def admission(warn: Callable[[str], None]) -> Admission:
    """Whose mail and notices may be announced. If the settings are unusable, no agent's."""
    try:
        with typed_errors():
            settings = Settings.of_user()
            if not settings.get(ENFORCED):
                return everyone
            allowed = frozenset(allowed_names(settings))
    except MailboxError as error:
        warn(f"No mail is announced, since the allowlist cannot be read: {error}")
        allowed = frozenset()
    return lambda sender: sender is None or sender in allowed
