"""Changing and checking channel-config.yaml. The core reads it, since hooks need the allowlist too."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from ainbox._core.config import channel_settings, config_file, paths
from ainbox._core.config.channel_settings import DEFAULTS, ChannelSettings
from ainbox._core.errors import InvalidValueError
from ainbox._core.message import names
from ainbox._core.system import files, locks
from ainbox._core.system.text import clip
from ainbox._plugins.checks import Finding


def values() -> dict[str, Any]:
    settings = ChannelSettings()
    return {
        "enabled": settings.enabled,
        "pollIntervalMs": settings.poll_interval_ms,
        "autoSyncIntervalMs": settings.auto_sync_interval_ms,
        "allowlistEnforced": settings.allowlist_enforced,
        "allowlist": settings.allowlist,
    }


def change(key: str, value: str | list[str]) -> None:
    with _changing():
        _store(ChannelSettings(), key, value)


def change_allowlist(*, add: Sequence[str] = (), remove: Sequence[str] = ()) -> list[str]:
    """Returns the new list."""
    with _changing():
        settings = ChannelSettings()
        allowed = [name for name in dict.fromkeys([*settings.allowlist, *add]) if name not in remove]
        if allowed != settings.allowlist:
            _store(settings, "allowlist", allowed)
    return allowed


def reset() -> None:
    """It reads nothing, so it also mends a file that cannot be read."""
    content = "".join(f"{key}: {value}\n" for key, value in DEFAULTS.items())
    with _changing():
        files.rewrite_users_file(channel_settings.path(), content.encode())


def doubts() -> Iterator[str]:
    """What is allowed, but hardly meant."""
    settings = ChannelSettings()
    known = {typed for key in DEFAULTS for typed in settings.spellings(key)}
    for typed in settings.stored:
        if typed not in known and (similar := names.nearest(typed, DEFAULTS)):
            yield f"{settings.path} sets {clip(typed)!r}, which nothing reads. Did you mean {similar[0]}?"
    if settings.allowlist_enforced and not settings.allowlist:
        yield "The allowlist is enforced and empty, so no mail is announced. Add a name with set-allowlist."


def findings() -> Iterator[Finding]:
    try:
        values()
    except InvalidValueError as error:
        remedy = f"{error.hint} Or run `mailbox channel reset`."
        yield Finding(check="channel", status="fault", message=error.message, remedy=remedy)
        return
    for doubt in doubts():
        yield Finding(check="channel", status="warning", message=doubt)


def _store(settings: ChannelSettings, key: str, value: str | list[str]) -> None:
    for spelling in settings.spellings(key) or [key]:
        config_file.set_value(settings.path, spelling, value)


def _changing() -> AbstractContextManager[None]:
    return locks.locked(os.path.join(paths.global_folder(), "state", "locks", "channel-config.lock"))
