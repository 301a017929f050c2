"""What a run command prints with `--format text`: the envelope's data, under the names that it has there."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ainbox._core.system import clock
from ainbox._core.system.text import inert_line

_TEXTS = ("body", "prompt")
_INDENT = "  "


def render(data: dict[str, Any]) -> str:
    return "\n".join(line for key, value in data.items() for line in _entry(key, value) or [f"{key}: none"])


def _entry(key: str, value: Any) -> list[str]:
    """Nothing for an empty value. A text is quoted, so that no line of it can pass for a field."""
    if value is None or value in ([], {}):
        return []
    if isinstance(value, dict):
        nested = list(_fields(value))
    elif isinstance(value, list):
        nested = [line for item in value for line in _item(item)]
    elif key in _TEXTS:
        nested = [f"> {line}" for line in value.splitlines()]
    else:
        return [inert_line(f"{key}: {_scalar(key, value)}")]
    return [inert_line(f"{key}:"), *(_INDENT + line for line in nested)]


def _fields(record: dict[str, Any]) -> Iterator[str]:
    for key in sorted(record, key=lambda key: key in _TEXTS):
        yield from _entry(key, record[key])


def _item(value: Any) -> list[str]:
    first, *rest = _fields(value) if isinstance(value, dict) else [inert_line(str(value))]
    return [f"- {first}", *(_INDENT + line for line in rest)]


def _scalar(key: str, value: object) -> object:
    if key.endswith(("_at", "_until")) and isinstance(value, int):
        return clock.format_time(clock.from_epoch(value // 1000))
    return value
