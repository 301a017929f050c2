"""Changing one place in a user's JSON text, so that the rest stays as it was typed.

The text must be valid JSON. `Keys` lead from its top, through objects, to a list or another object.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ainbox._core.system.text import line_end_of

Keys = Sequence[str]
_SPACE = " \t\r\n"


class _Member(NamedTuple):
    """Of a list or an object, with its positions in the text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def append(text: str, keys: Keys, value: object, *, key: str | None = None) -> str:
    """With `key`, to an object. The new member is laid out like the one before it."""
    opening = _find(text, keys)
    members, closing = _members(text, opening)
    new = ("" if key is None else f"{json.dumps(key)}: ") + json.dumps(value)
    if members:
        last = members[-1]
        gap = text[len(text[: last.start].rstrip(_SPACE)) : last.start]
        return f"{text[: last.end]},{gap}{new}{text[last.end :]}"
    indented = re.search(r'[\r\n]([ \t]+)"', text)
    if indented or not keys:
        line_end, indent = line_end_of(text), indented[1] if indented else "  "
        new = f"{line_end}{indent * (len(keys) + 1)}{new}{line_end}{indent * len(keys)}"
    return text[: opening + 1] + new + text[closing:]


def remove(text: str, keys: Keys, is_meant: Callable[[str | None, Any], bool]) -> str:
    """The last member whose key and value are meant, if there is one. It undoes `append`."""
    opening = _find(text, keys)
    members, closing = _members(text, opening)
    for index, member in reversed(list(enumerate(members))):
        if is_meant(member.key, member.value):
            if index:
                return text[: members[index - 1].end] + text[member.end :]
            if len(members) > 1:
                return text[: member.start] + text[members[1].start :]
            return text[: opening + 1] + text[closing:]
    return text


def value_at(text: str, keys: Keys) -> Any:
    """None if it is missing."""
    value = json.loads(text)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _find(text: str, keys: Keys) -> int:
    position = _skip(text, 0)
    for key in keys:  # Of a key that stands twice, the last counts.
        position = {member.key: member.value_start for member in _members(text, position)[0]}[key]
    return position


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """Also where the closing bracket is."""
    decode, members = json.JSONDecoder().raw_decode, []
    position = _skip(text, opening + 1)
    while text[position] not in "]}":
        key, start = None, position
        if text[opening] == "{":
            key, position = decode(text, position)
            position = _skip(text, position, ":")
        value, end = decode(text, position)
        members.append(_Member(key, value, start, position, end))
        position = _skip(text, end, ",")
    return members, position


def _skip(text: str, position: int, separator: str = "") -> int:
    while text[position] in _SPACE + separator:
        position += 1
    return position
