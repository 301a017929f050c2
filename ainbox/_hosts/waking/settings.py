"""The user's settings for wake-ups, read anew each time, so that a change reaches those who wait."""

from __future__ import annotations

from ainbox._core.config.setting_type import Setting
from ainbox._core.config.settings import Settings

WAKE = Setting(
    "wake",
    bool,
    False,
    "Let mail start a turn in an idle agent.",
    user_only=True,
    _line="Wake idle agents: {value} (at most {wake_limit} times in a row)",
)
LIMIT = Setting(
    "wake_limit", range(1, 1_000_000), 20, "The most wake-ups in a row.", user_only=True, _line=""
)
SETTINGS = (WAKE, LIMIT)


def is_on() -> bool:
    return Settings.of_user().get(WAKE)


def limit() -> int:
    return Settings.of_user().get(LIMIT)
