"""One line of a batch: a JSON object with the arguments of a send."""

from __future__ import annotations

import json
from typing import Any

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.header import folded_key
from ainbox._core.message.names import nearest
from ainbox._core.system.text import clip

_TEXTS = ("subject", "body", "correlation_id", "expires_at", "in_reply_to", "send_key")
_KEYS = ("to", *_TEXTS, "fields", "encrypt")


def parse(line: str) -> dict[str, Any]:
    """The keys that are set. A number is taken as it was typed, since every value is text."""
    try:
        given = json.loads(line, object_pairs_hook=_without_repeats, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InvalidValueError(
            f"Not JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        ) from None
    except RecursionError:
        raise InvalidValueError("Nested too deeply") from None
    if not isinstance(given, dict):
        raise InvalidValueError("Not a JSON object")
    folded = _without_repeats([(folded_key(key.strip()), value) for key, value in given.items()])
    for key, value in folded.items():
        _check(key, value)
    return {key: value for key, value in folded.items() if value is not None}


def is_one_array(text: str) -> bool:
    try:
        return text.lstrip().startswith("[") and isinstance(json.loads(text), list)
    except (ValueError, RecursionError):
        return False


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise InvalidValueError(f"The key {clip(key)!r} appears twice, with different values")
        found[key] = value
    return found


def _check(key: str, value: object) -> None:
    if key not in _KEYS:
        raise InvalidValueError(
            f"Unknown key {clip(key)!r}", f"Try {' or '.join(nearest(key, _KEYS)) or ', '.join(_KEYS)}."
        )
    if key == "to":
        fits, wanted = _all_text(value if isinstance(value, list) else [value]), "a name or a list of names"
    elif key == "fields":
        fits, wanted = isinstance(value, dict) and _all_text([*value.values()]), "an object of strings"
    elif key == "encrypt":
        fits, wanted = isinstance(value, bool), "true or false"
    else:
        fits, wanted = isinstance(value, str), "a string"
    if not fits and value is not None:
        raise InvalidValueError(f"`{key}` is not {wanted}")
    if key == "expires_at" and value == "":
        raise InvalidValueError("`expires_at` is empty", "Give a time or a duration, or leave the key out.")


def _all_text(values: list[object]) -> bool:
    return all(isinstance(value, str) for value in values)
