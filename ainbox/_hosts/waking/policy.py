"""The user's settings for wake-ups, read anew each time, so that a change reaches those who wait."""

from __future__ import annotations

from typing import Any

from ainbox._core.config.settings import Settings
from ainbox._core.system import files

from . import ledger


def is_on() -> bool:
    return Settings(files.home()).wake.value == "true"


def limit() -> int:
    return int(Settings(files.home()).wake_limit.value)


def is_at_limit(entry: dict[str, Any]) -> bool:
    return ledger.in_a_row(entry) >= limit()
