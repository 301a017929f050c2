"""The syntax of the header between the two `---` lines.

AInbox 0.2 wrote `key: rest of the line`, which is often not YAML, so lines are split by hand.
PyYAML sees only a value that continues over several lines.
"""

from __future__ import annotations

from typing import NamedTuple

from ainbox._core.errors import Malformed
from ainbox._core.system.text import clip, utf8_size, with_lf

from . import scalars

MAX_HEADER = 64 * 1024
HEADER_TOO_LONG = "the header is longer than 64 KiB"
# A header at the limit must still open once its delivery and reading are stamped into it.
READABLE_HEADER = MAX_HEADER + 128

_BLOCK_OPENERS = ("", "|", ">", "[", "{", "&", "!", "#")


class Unclosed(Malformed):
    """The text ends before the header does."""


class Block(str):
    """A value that was typed over several lines."""

    __slots__ = ()


class Structure(Block):
    """A YAML list or mapping in a field: the text after the colon, kept as it was typed."""

    __slots__ = ()


class Field(NamedTuple):
    key: str
    value: str
    typed: str
    """The value before any decoding."""


def folded_key(key: str) -> str:
    return key.lower().replace("-", "_").replace(" ", "_")


def split(text: str) -> tuple[list[str], str]:
    """The header's lines and the body. A body's line ends change only if the header's show a re-save."""
    start = len(text) - len(text.lstrip())
    if not text.startswith("---", start):
        raise Malformed("it does not start with a --- line")
    if text[start + 3 : start + 80].lstrip(" \t").startswith("\r"):
        return split(with_lf(text))
    head = text[: READABLE_HEADER + 1]
    opening, *lines = head[start:].split("\n")
    if opening.strip() != "---":
        raise Malformed("it does not start with a --- line")
    position = start + len(opening) + 1
    for count, line in enumerate(lines):
        position += len(line) + 1
        if line.rstrip() == "---" and utf8_size(head[:position]) <= READABLE_HEADER:
            return lines[:count], _without_separator(text[position:])
    if utf8_size(head) > READABLE_HEADER:
        raise Malformed(HEADER_TOO_LONG)
    raise Unclosed("the header has no closing --- line")


def _without_separator(rest: str) -> str:
    first, _, body = rest.partition("\n")
    return rest if first.strip() else body


def parse(lines: list[str]) -> list[Field]:
    entries: list[tuple[str, list[str]]] = []
    margin = 0
    for line in lines:
        line = line.removesuffix("\r")
        content = line.lstrip()
        indent = len(line) - len(content)
        if entries and _continues(entries[-1][1][0].strip(), content, indented=indent > margin):
            entries[-1][1].append(line[min(margin, indent) :])
        elif content and not content.startswith("#"):
            key, colon, rest = content.partition(":")
            if colon and key.strip():
                entries.append((key.strip(), [rest]))
                margin = indent
            elif entries and entries[-1][0] == "subject":
                entries[-1][1][0] += " " + content  # 0.2 let line breaks into subjects.
            else:
                raise Malformed(f"the header line {clip(content)!r} is not `key: value`")
    return [_field(_key(key), value_lines) for key, value_lines in entries]


def _key(typed: str) -> str:
    """A quoted key with an escaped colon is not decoded, since its line would be split there next time."""
    decoded = scalars.unquoted(typed)
    return decoded if decoded and ":" not in decoded else typed


def _continues(first: str, content: str, *, indented: bool) -> bool:
    if not content:
        return True
    if not indented:
        return first[:1] in _BLOCK_OPENERS and (
            content.startswith("- ") or content.rstrip() in ("-", "]", "}")
        )
    if content.startswith("#"):
        return first[:1] in ("|", ">")
    unfinished_quote = first[:1] in ("'", '"') and scalars.unquoted(first) is None
    return first[:1] in _BLOCK_OPENERS or unfinished_quote or ": " not in content


def _field(key: str, lines: list[str]) -> Field:
    while len(lines) > 1 and not lines[-1].strip():
        lines.pop()
    if len(lines) == 1:
        typed = lines[0].strip()
        decoded = scalars.unquoted(typed)
        return Field(key, typed if decoded is None else decoded, typed)
    from ainbox._core.system import bounded_yaml

    typed = "\n".join([f" {lines[0].strip()}".rstrip(), *lines[1:]])
    try:
        value = bounded_yaml.load(f"value:{typed}\n")["value"]
    except Malformed as error:
        raise Malformed(f"in the field {clip(key)!r}, {error}") from None
    if isinstance(value, str):
        return Field(key, Block(scalars.joined_surrogates(value)), typed)
    return Field(key, Structure(typed), typed)


def line(key: str, value: str) -> str:
    # At the start of a line, YAML takes these for the bounds of a document.
    key = scalars.quoted(key) if key.startswith(("--- ", "... ")) else scalars.written(key)
    return f"{key}:{value}\n" if isinstance(value, Structure) else f"{key}: {scalars.written(value)}\n"
