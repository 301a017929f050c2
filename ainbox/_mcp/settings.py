"""The channel's settings: declaring, changing and checking them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from ainbox._core.config import allowlist, paths
from ainbox._core.config.allowlist import ALLOWLIST, ENFORCED, CamelCaseSetting, allowed_names
from ainbox._core.config.setting_type import Setting
from ainbox._core.config.settings import Settings, store
from ainbox._core.errors import InvalidValueError
from ainbox._core.system import files, locks
from ainbox._core.system.text import clip
from ainbox._plugins.checks import Finding

ENABLED = CamelCaseSetting("enabled", bool, True, "Push events through the channel.")
POLL_INTERVAL = CamelCaseSetting(
    "pollIntervalMs", range(250, 60_001), 2000, "How often the channel looks if file events fail."
)
SYNC_INTERVAL = CamelCaseSetting(
    "autoSyncIntervalMs", range(86_400_001), 0, "How often the channel does a full sync; 0 is off."
)
SETTINGS: tuple[Setting[Any], ...] = (ENABLED, POLL_INTERVAL, SYNC_INTERVAL, ENFORCED, ALLOWLIST)


def values() -> dict[str, Any]:
    current = Settings.of_user()
    return {setting.name: current.get(setting) for setting in SETTINGS} | {
        "allowlist": allowed_names(current)
    }


def change(setting: Setting[Any], value: int) -> None:
    with _changing():
        store(allowlist.config_path(), setting, value)


def change_allowlist(*, add: Sequence[str] = (), remove: Sequence[str] = ()) -> list[str]:
    """Returns the new list."""
    with _changing():
        before = allowed_names(Settings.of_user())
        allowed = [name for name in dict.fromkeys([*before, *add]) if name not in remove]
        if allowed != before:
            store(allowlist.config_path(), ALLOWLIST, allowed)
    return allowed


def reset() -> None:
    """It reads nothing, so it also mends a file that cannot be read."""
    content = "".join(f"{setting.name}: {json.dumps(setting.default)}\n" for setting in SETTINGS)
    with _changing():
        files.rewrite_users_file(allowlist.config_path(), content.encode())


def likely_mistakes() -> Iterator[str]:
    """Settings that are valid, but probably a mistake."""
    current, path = Settings.of_user(), allowlist.config_path()
    for key, meant in current.misspelt_keys(path, SETTINGS):
        yield f"{path} sets {clip(key)!r}, which nothing reads. Did you mean {meant}?"
    if current.get(ENFORCED) and not current.get(ALLOWLIST):
        yield "The allowlist is enforced and empty, so no mail is announced. Add a name with set-allowlist."


def findings() -> Iterator[Finding]:
    try:
        values()
    except InvalidValueError as error:
        remedy = f"{error.hint} Or run `mailbox channel reset`."
        yield Finding(check="channel", status="fault", message=error.message, remedy=remedy)
        return
    for mistake in likely_mistakes():
        yield Finding(check="channel", status="warning", message=mistake)


def _changing() -> AbstractContextManager[None]:
    return locks.locked(os.path.join(paths.global_folder(), "state", "locks", "channel-config.lock"))
