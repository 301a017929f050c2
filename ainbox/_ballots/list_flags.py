"""A flag that takes a list: repeated, or given once as a JSON array or a comma-separated value."""

from __future__ import annotations

import json
from collections.abc import Sequence

from ainbox._core.errors import InvalidValueError
from ainbox._core.system.text import clip


def items(values: Sequence[str], flag: str, *, may_hold_commas: bool = False) -> list[str]:
    if may_hold_commas and len(values) > 1:
        return list(values)
    return [item for value in values for item in _split(value.strip(), flag)]


def _split(value: str, flag: str) -> list[str]:
    if not (value.startswith("[") and (value.endswith("]") or value[1:].lstrip().startswith('"'))):
        # An unset shell variable must not turn into "no participants", which means anyone.
        return [part for part in value.split(",") if part.strip()] or [""]
    try:
        listed = json.loads(value)
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
        raise InvalidValueError(
            f"{flag} {clip(value)!r} is not a JSON array of strings", f"Mend it, or repeat {flag} for each."
        )
    return listed
