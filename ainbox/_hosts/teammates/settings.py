"""The user's settings for teammates, read anew each time, so that a change reaches those that run."""

from __future__ import annotations

import shlex
from functools import partial

from ainbox._core.config.setting_type import Setting, T
from ainbox._core.config.settings import Settings

_setting = partial(Setting, user_only=True, _is_for_person=True)
_POSITIVE = range(1, 1_000_000)


def _minutes(typed: str) -> float:
    try:
        if 0 < float(typed) < _POSITIVE.stop:
            return float(typed)
    except ValueError:
        pass
    raise ValueError("Give a number of minutes above 0.")


TEAMMATES: Setting[bool] = _setting(
    "teammates",
    bool,
    False,
    "Allow `teammate start`, which spends your money.",
    _line="Teammates: {value} (at most {teammate_limit}, each with {teammate_turns} turns and "
    "{teammate_minutes} minutes)",
)
LIMIT: Setting[int] = _setting("teammate_limit", _POSITIVE, 3, "The most teammates at once.", _line="")
TURNS: Setting[int] = _setting("teammate_turns", _POSITIVE, 20, "The most turns of a teammate.", _line="")
MINUTES: Setting[float] = _setting(
    "teammate_minutes", _minutes, 60, "The most time that a teammate spends in turns.", _line=""
)
SETTINGS = (TEAMMATES, LIMIT, TURNS, MINUTES)
TURNING_ON = "`mailbox config -g --set teammates true`"


def arguments_of(host: str) -> Setting[list[str]]:
    return _setting(f"teammate_{host}_args", shlex.split, [], f"More arguments for `{host}`.", _line=None)


def get(setting: Setting[T]) -> T:
    return Settings.of_user().get(setting)
