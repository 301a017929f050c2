"""Reading config.yaml, and changing one setting in it while the rest stays as the user typed it."""

from __future__ import annotations

import os
from typing import Any

from . import files, scalars, text
from .errors import InvalidValueError, Malformed
from .header import folded_key

_MAX_SIZE = 64 * 1024
_TOO_LONG = "it is longer than 64 KiB"
_ABSENT = ("", "~", "null", "Null", "NULL")


def read(path: str) -> dict[str, Any]:
    """The settings by their standard key. Values are strings, or lists and dicts of them."""
    try:
        with files.open_regular(path) as stream:
            return _parse(text.read_limited(stream, _MAX_SIZE, _TOO_LONG))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except Malformed as error:
        raise InvalidValueError(
            f"Cannot use {path}: {error}", "Mend it (one `key: value` a line, UTF-8), or move it away."
        ) from None


def _parse(content: str) -> dict[str, Any]:
    content = text.with_lf(content).replace("\xa0", " ")
    pairs = _simple_pairs(content)
    settings: dict[str, Any] = {}
    for key, value in _yaml_pairs(content) if pairs is None else pairs:
        if value not in _ABSENT and settings.setdefault(folded_key(key), value) != value:
            raise Malformed(f"{text.clip(key)!r} is set twice")
    return settings


def _simple_pairs(content: str) -> list[tuple[str, Any]] | None:
    """The usual file, read without PyYAML; None if it is anything more."""
    pairs = []
    for line in content.split("\n"):
        line = line.replace("\t", " ").rstrip()
        if not line or line.lstrip().startswith("#") or line in ("---", "..."):
            continue
        key, colon, rest = line.partition(":")
        value = scalars.unquoted(rest.strip())
        if value is None:
            value = rest.partition(" #")[0].strip()
            if value and not scalars.is_plain(value):
                return None
        if not colon or not scalars.is_plain(key.rstrip()):
            return None
        pairs.append((key.rstrip(), value))
    return pairs


def _yaml_pairs(content: str) -> list[tuple[str, Any]]:
    from . import bounded_yaml

    document = bounded_yaml.load(content)
    if not isinstance(document, dict):
        raise Malformed("it is not a list of `key: value` lines")
    return [(key, value.rstrip("\n") if isinstance(value, str) else value) for key, value in document.items()]


def set_value(path: str, key: str, value: str | list[str]) -> None:
    """An empty string unsets. Comments, encoding and line ends are kept."""
    from . import locks

    with locks.locked(os.path.join(os.path.dirname(path), "state", "locks", "config.lock")):
        expected = {**read(path), folded_key(key): value}
        if value in _ABSENT:
            del expected[folded_key(key)]
        data = files.read_bytes(path) or b""
        edited = _with_value(text.decode(data), key, _written(value))
        try:
            as_expected = _parse(edited) == expected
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
