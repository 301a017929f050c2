"""Reading a settings file, and changing one setting in it while the rest stays as the user typed it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ainbox._core.errors import InvalidValueError, Malformed
from ainbox._core.message import scalars
from ainbox._core.message.header import folded_key
from ainbox._core.message.ids import digest
from ainbox._core.system import caches, files, locks, text

_MAX_SIZE = 64 * 1024
_TOO_LONG = "it is longer than 64 KiB"
_ABSENT = ("", "~", "null", "Null", "NULL")
_CACHE_KIND = "settings-3"
SECRET_KEY = "notify"
"""Its value is in no cache, so that it reads as "(hidden)" except with `with_secret`."""


def read(path: str, *, with_secret: bool = False) -> dict[str, Any]:
    """The settings by their standard key. Values are strings, or lists and dicts of them."""
    return _with_values(read_with_empty(path, with_secret=with_secret))


def _with_values(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def read_with_empty(path: str, *, with_secret: bool = False) -> dict[str, Any]:
    """The same, and None for each key that is there without a value."""
    try:
        with files.open_regular(path) as stream:
            content = text.read_limited(stream, _MAX_SIZE, _TOO_LONG)
        return _parse(content) if with_secret else _parse_cached(path, content)
    except (FileNotFoundError, NotADirectoryError):
        for place in (path, os.path.dirname(path)):
            if os.path.islink(place) and not os.path.exists(place):
                raise InvalidValueError(
                    f"Cannot use {path}: the link {place} leads nowhere", "Mend the link, or remove it."
                ) from None
        return {}
    except Malformed as error:
        raise InvalidValueError(
            f"Cannot use {path}: {error}", "Mend it (one `key: value` a line, UTF-8), or move it away."
        ) from None


def _parse_cached(path: str, content: str) -> dict[str, Any]:
    """The cache spares the import of PyYAML, which would add a quarter to a command's time.

    Its key is the file's text, not its time. It is in the user's cache folder, so no repository can forge it.
    """
    if not content.strip():
        return {}
    folder = os.path.join(caches.user_cache_folder(), "settings")
    key = digest(content) if "://" in content else content  # A URL may hold a secret, even in a comment.
    cache, kind = os.path.join(folder, caches.short_name(path)), f"{_CACHE_KIND} {key}"
    settings: dict[str, Any] | None = caches.load(cache, kind)
    if settings is None:
        settings = _parse(content)
        if settings.get(SECRET_KEY):
            settings[SECRET_KEY] = "(hidden)"
        if not any(has_login(str(value)) for value in settings.values()):  # A password is never copied.
            with suppress(OSError):
                os.makedirs(folder, mode=0o700, exist_ok=True)
                caches.save(cache, kind, settings)
    return settings


def has_login(content: str) -> bool:
    return re.search("://.*@", content) is not None


def _parse(content: str) -> dict[str, Any]:
    from ainbox._core.system import bounded_yaml

    # People type tabs, no-break spaces and `key:value`, none of which YAML takes.
    content = text.with_lf(content).replace("\xa0", " ").replace("\t", " ")
    content = re.sub(r"(?m)^(\w[\w -]*):(?=\S)", r"\1: ", content)
    settings: dict[str, Any] = {}
    empty: dict[str, Any] = {}
    for key, value in bounded_yaml.load_pairs(content):
        if isinstance(value, str):
            value = scalars.joined_surrogates(value.rstrip("\n"))
        if value in _ABSENT:
            empty[folded_key(key)] = None
        elif settings.setdefault(folded_key(key), value) != value:
            raise Malformed(f"{text.clip(key)!r} is set twice")
    return empty | settings


def refuse_near_miss(path: str, settings: dict[str, Any], switch: str, known: Collection[str]) -> None:
    """Raise if a key looks like a misspelling of `switch`, which protects mail and is off."""
    for key, value in settings.items():
        if key not in known and resembles(key, value, switch):
            raise InvalidValueError(
                f"{path} sets {text.clip(key)!r}, which nothing reads",
                f"Did you mean {switch}? Put `{switch}: true` on a line of its own, or remove that key.",
            )


def resembles(key: str, value: Any, switch: str) -> bool:
    from difflib import SequenceMatcher

    if isinstance(value, dict) and any(resembles(*inner, switch) for inner in value.items()):
        return True
    words = re.findall("[A-Z]?[a-z]+", switch)
    typed = folded_key(key).replace("_", "")
    meant = ("".join(order).lower() for order in (words, reversed(words)))
    return any(SequenceMatcher(None, typed, spelling).ratio() > 0.75 for spelling in meant)


def set_value(path: str, key: str, value: str | list[str]) -> None:
    """An empty string unsets. Comments, encoding and line ends are kept."""
    with locks.locked(os.path.join(os.path.dirname(path), "state", "locks", "config.lock")):
        expected = {**read(path, with_secret=True), folded_key(key): value}
        if value in _ABSENT:
            del expected[folded_key(key)]
        data = files.read_bytes(path) or b""
        edited = _with_value(text.decode(data), key, _written(value))
        try:
            as_expected = _with_values(_parse(edited)) == expected
        except Malformed:
            as_expected = False
        if not as_expected:
            raise InvalidValueError(f"Cannot change {key} in {path} safely", "Edit the file by hand.")
        mark, encoding = text.sniff(data)
        files.rewrite_users_file(path, mark + edited.encode(encoding))


def _written(value: str | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(scalars.quoted, value))}]"
    return scalars.written(value) if value else ""


def _with_value(content: str, key: str, written: str) -> str:
    newline = text.line_end_of(content)
    lines = content.splitlines(keepends=True)
    settings = [line for line in lines if line.strip() not in ("", "---") and line.lstrip()[0] != "#"]
    margin = settings[0][: len(settings[0]) - len(settings[0].lstrip())] if settings else ""
    found = in_old_value = False
    for number, line in enumerate(lines):
        if line.strip() and line.lstrip()[0] != "#":
            in_old_value = in_old_value and line.removeprefix(margin).startswith((" ", "- ", "]"))
            if in_old_value:
                lines[number] = ""
                continue
        typed_key, colon, rest = line.rstrip("\r\n").partition(":")
        spelling = typed_key.removeprefix(margin).rstrip()
        if colon and folded_key(scalars.unquoted(spelling) or spelling) == folded_key(key):
            lines[number] = f"{typed_key}: {written}".rstrip() + _comment_in(rest) + newline
            found = in_old_value = True
    if not found:
        end = next((number for number, line in enumerate(lines) if line.rstrip() == "..."), len(lines))
        if end and not lines[end - 1].endswith(("\n", "\r")):
            lines[end - 1] += newline
        lines.insert(end, f"{margin}{key}: {written}".rstrip() + newline)
    return "".join(lines)


def _comment_in(rest: str) -> str:
    """The comment after a value, with the space before it."""
    for position, character in enumerate(rest):
        if character == "#" and rest[position - 1 : position].isspace():
            value = rest[:position].strip()
            if value[:1] not in ("'", '"') or scalars.unquoted(value) is not None:
                return rest[len(rest[:position].rstrip()) :]
    return ""
