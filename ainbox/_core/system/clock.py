"""Timestamps and durations. Everything is UTC, in whole seconds."""

from __future__ import annotations

import math
import re
import time
from datetime import date, datetime, timedelta, timezone

from ainbox._core.errors import InvalidValueError, Malformed

from .text import clip

_ISO_8601 = r"""(?xia)
    (?P<year>\d{4}) -?
    (?: (?P<month>\d\d) -? (?P<day>\d\d) | W (?P<week>\d\d) -? (?P<weekday>\d) | (?P<ordinal>\d{3}) )
    (?: (?:T|\s+) (?P<hour>\d\d) (?: :? (?P<minute>[0-5]\d) (?: :? (?P<second>[0-5]\d|60) )? )?
        (?: [.,] (?P<fraction>\d+) )? )?
    \s* (?: Z | UTC | GMT | (?P<sign>[-+−]) (?P<east>[01]?\d|2[0-3]) (?: :? (?P<east_minutes>[0-5]\d) )? )?
"""
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*([smhdw])\s*"
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_TOLERATED_SKEW_SECONDS = 300


def from_epoch(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), timezone.utc)


def now() -> datetime:
    return from_epoch(time.time())


def age(stamp: float) -> float:
    """The seconds since `stamp`. A time in the future comes from a wrong clock, and is infinitely old."""
    passed = time.time() - stamp
    return passed if passed > -_TOLERATED_SKEW_SECONDS else math.inf


def format_time(moment: datetime) -> str:
    return moment.isoformat()[:19] + "Z"


def format_optional(moment: datetime | None) -> str | None:
    return None if moment is None else format_time(moment)


def parse_time(text: str) -> datetime:
    """Any ISO 8601 spelling. A time without a zone is UTC."""
    try:
        if len(text) == 20 and text[4::3] == "--T::Z" and text[17] != "6" and text[11:13] != "24":
            return datetime.fromisoformat(text[:19] + "+00:00")
        if match := re.fullmatch(_ISO_8601, text.strip()):
            return _start_of_day(match) + _time_of_day(match) - _zone_offset(match)
    except (ValueError, OverflowError):
        pass
    raise Malformed(f"{clip(text)!r} is not an ISO 8601 time")


def _start_of_day(match: re.Match[str]) -> datetime:
    year = int(match["year"])
    if match["month"]:
        day = date(year, int(match["month"]), int(match["day"]))
    elif match["week"]:
        day = date.fromisocalendar(year, int(match["week"]), int(match["weekday"]))
    else:
        day = date(year, 1, 1) + timedelta(days=int(match["ordinal"]) - 1)
        if day.year != year:
            raise ValueError("no such day")
    return datetime(day.year, day.month, day.day, tzinfo=timezone.utc)


def _time_of_day(match: re.Match[str]) -> timedelta:
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    seconds = hour * 3600 + minute * 60 + second
    if match["fraction"] and not match["second"]:
        seconds += int(float("0." + match["fraction"]) * (60 if match["minute"] else 3600))
    if seconds > 86400:
        raise ValueError("no such hour")
    return timedelta(seconds=seconds)


def _zone_offset(match: re.Match[str]) -> timedelta:
    offset = timedelta(hours=int(match["east"] or 0), minutes=int(match["east_minutes"] or 0))
    return offset if match["sign"] == "+" else -offset


def parse_duration(text: str) -> float | None:
    """The seconds in `90s`, `30m` or `1h30m`; None if `text` is no duration."""
    text = text.strip().lower().removeprefix("+")
    if len(text) > 64 or not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        return None
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_DURATION_PART, text))


def deadline(value: str | datetime | timedelta, what: str) -> datetime:
    """A time, or a duration from now. A duration is rounded up, so that it never falls short."""
    try:
        if isinstance(value, datetime):
            zoned = value if value.tzinfo else value.replace(tzinfo=timezone.utc)
            return zoned.astimezone(timezone.utc).replace(microsecond=0)
        seconds = value.total_seconds() if isinstance(value, timedelta) else parse_duration(value)
        return parse_time(str(value)) if seconds is None else from_epoch(math.ceil(time.time() + seconds))
    except (Malformed, ValueError, OverflowError, OSError):
        raise InvalidValueError(
            f"The {what} {clip(str(value))!r} is not a usable time or duration",
            "Write it like 2030-01-31T17:00:00Z, 2030-01-31T18:00+01:00, 30m or 2d.",
        ) from None


def moment_past(value: str, what: str) -> datetime:
    """A time, or a duration before now."""
    seconds = parse_duration(value)
    return deadline(value, what) if seconds is None else from_epoch(max(0, math.ceil(time.time() - seconds)))


def elapsed(moment: datetime) -> str:
    seconds = max(0, int((now() - moment).total_seconds()))
    unit = next((unit for unit in "dhm" if seconds >= _UNIT_SECONDS[unit]), "s")
    return f"{seconds // _UNIT_SECONDS[unit]}{unit}"


def ago(moment: datetime) -> str:
    passed = elapsed(moment)
    return "just now" if passed.endswith("s") else f"{passed} ago"
