"""What an agent may be called."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

from ainbox._core.errors import InvalidValueError
from ainbox._core.system.text import clip, has_line_break, valid_unicode

from .ids import digest

DEAD_LETTERS = "dlq"
PERSON = "@user"
"""The person in charge, wherever a name is taken."""
_MAX_LENGTH = 128
_SAFE_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyz0123456789-_")
_WINDOWS_DEVICES = ("con", "prn", "aux", "nul", "com", "lpt")


def normal_name(name: str) -> str:
    """One spelling per name: macOS gives `é` in a folder name as two characters, a keyboard as one."""
    return unicodedata.normalize("NFC", name.strip())


def means_person(typed: str) -> bool:
    return typed.strip().casefold() == PERSON


def name_fault(name: str) -> str | None:
    if not name:
        return "is empty"
    if len(name) > _MAX_LENGTH:
        return f"is longer than {_MAX_LENGTH} characters"
    if "," in name:
        return "has a comma"
    if name.startswith("@"):
        return "starts with @"
    if has_line_break(name) or any(c < " " or "\x7f" <= c <= "\x9f" for c in name):
        return "has a line break or control character"
    return None


def checked_name(name: str, what: str = "name", hint: str = "") -> str:
    name = valid_unicode(name, what)
    fault = "has a line break" if has_line_break(name) else name_fault(normal_name(name))
    if fault:
        rule = f"A name is one line of up to {_MAX_LENGTH} characters, with no comma and no leading @."
        raise InvalidValueError(f"The {what} {clip(name)!r} {fault}", hint or rule)
    return normal_name(name)


def is_name(value: object) -> bool:
    """Whether a value from a stored record is a valid name in its normal spelling."""
    return (
        isinstance(value, str)
        and not name_fault(value)
        and value == normal_name(value)
        and not any("\ud800" <= c <= "\udfff" for c in value)
    )


def recipients(values: str | Iterable[str], what: str = "recipient", *, groups: bool = False) -> list[str]:
    """The distinct names in values that may each be a comma-separated list; with `groups`, `@name` too."""
    lists = [values] if isinstance(values, str) else values
    parts = [part.lstrip(" ") for value in lists for part in value.split(",") if part.strip(" ")]
    checked = (
        f"@{checked_name(part[1:], 'group')}" if groups and part[:1] == "@" else checked_name(part, what)
        for part in parts or [""]
    )
    return list(dict.fromkeys(checked))


def thread_name(correlation_id: str | None) -> str | None:
    if correlation_id == "":
        raise InvalidValueError("The correlation id is empty", "Give one, or leave the option out.")
    return correlation_id and valid_unicode(correlation_id, "correlation id")


def safe_name(name: str) -> str:
    """A unique file name for `name`, even where case is ignored. Stored paths use it: never change it."""
    data = name.encode("utf-8", "surrogatepass")
    safe = "".join(chr(byte) if byte in _SAFE_BYTES else f"%{byte:02x}" for byte in data)
    if safe.rstrip("0123456789") in _WINDOWS_DEVICES:
        return f"%{data[0]:02x}{safe[1:]}"
    return safe if 0 < len(safe) <= 100 else f"{safe[:60]}~{digest(name)[:32]}"


def nearest(word: str, known: Iterable[str]) -> list[str]:
    import difflib

    spellings = {candidate.casefold(): candidate for candidate in known}
    return [spellings[match] for match in difflib.get_close_matches(word.casefold(), spellings)]
