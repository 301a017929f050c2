"""Changing one place in a user's JSON text, so that the rest stays as it was typed.

The text must be valid JSON, but for comments. `Keys` lead from its top, through objects, to a list or
another object.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ainbox._core.system.text import line_end_of

Keys = Sequence[str]
_SPACE = " \t\r\n"
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)


class _Member(NamedTuple):
    """Of a list or an object, with its positions in the text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int

    def holds(self, position: int) -> bool:
        return self.start <= position < self.end


def without_comments(text: str) -> str:
    """Spaces take their place, so that every position stays the same."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def append(text: str, keys: Keys, value: object, *, key: str | None = None) -> str:
    """With `key`, to an object. The new member is laid out like the one before it."""
    plain = without_comments(text)
    opening = _find(plain, keys)
    members, closing = _members(plain, opening)
    new = ("" if key is None else f"{json.dumps(key)}: ") + json.dumps(value)
    if members:
        last = members[-1]
        gap = text[len(text[: last.start].rstrip(_SPACE)) : last.start]
        return f"{text[: last.end]},{gap}{new}{text[last.end :]}"
    if text[opening:closing] != plain[opening:closing]:
        return text[: opening + 1] + new + text[opening + 1 :]
    indented = re.search(r'[\r\n]([ \t]+)"', plain)
    if indented or not keys:
        line_end, indent = line_end_of(text), indented[1] if indented else "  "
        new = f"{line_end}{indent * (len(keys) + 1)}{new}{line_end}{indent * len(keys)}"
    return text[: opening + 1] + new + text[closing:]


def remove(text: str, keys: Keys, is_meant: Callable[[str | None, Any], bool]) -> str:
    """The last member whose key and value are meant, if there is one. It undoes `append`."""
    plain = without_comments(text)
    opening = _find(plain, keys)
    members, closing = _members(plain, opening)
    for index, member in reversed(list(enumerate(members))):
        if is_meant(member.key, member.value):
            if index:
                start, end = members[index - 1].end, member.end
            elif len(members) > 1:
                start, end = member.start, members[1].start
            else:
                start, end = opening + 1, closing
            if text[start:end] == plain[start:end]:
                return text[:start] + text[end:]
            # The user's comments stay, with the lines that they are on.
            kept = (text[at] for at in range(start, end) if plain[at] in _SPACE and not member.holds(at))
            return text[:start] + "".join(kept) + text[end:]
    return text


def value_at(text: str, keys: Keys) -> Any:
    """None if it is missing."""
    value = json.loads(without_comments(text))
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
