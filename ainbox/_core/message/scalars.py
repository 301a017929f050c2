"""One string on one line, readable both as YAML and as `key: rest of the line`."""

from __future__ import annotations

from ainbox._core.errors import Malformed

_INDICATORS = frozenset(",[]{}#&*!|>'\"%@`")
_SHORT_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def _needs_escape(character: str) -> bool:
    return character < " " or "\x7f" <= character <= "\x9f" or character in "\u2028\u2029\ufeff\ufffe\uffff"


def _has_escapes(value: str) -> bool:
    return not value.isprintable() and any(map(_needs_escape, value))


def is_plain(value: str) -> bool:
    """Whether `value` reads back unchanged without quotes."""
    return not (
        not value
        or value != value.strip()
        or value[0] in _INDICATORS
        or (value[0] in "-?" and value[1:2] in ("", " "))
        or value.endswith(":")
        or ": " in value
        or " #" in value
        or _has_escapes(value)
    )


def quoted(value: str) -> str:
    if not _has_escapes(value):
        if '"' not in value and "\\" not in value:
            return f'"{value}"'
        return "'" + value.replace("'", "''") + "'"
    escaped = (_SHORT_ESCAPES.get(c) or (f"\\u{ord(c):04x}" if _needs_escape(c) else c) for c in value)
    return '"' + "".join(escaped) + '"'


def written(value: str) -> str:
    return value if is_plain(value) else quoted(value)


def unquoted(text: str) -> str | None:
    """The value of `text` if it is one whole quoted scalar."""
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return None
    inner = text[1:-1]
    if text[0] == "'":
        return None if "'" in inner.replace("''", "") else inner.replace("''", "'")
    if '"' in inner.replace("\\\\", "").replace('\\"', ""):
        return None
    if "\\" not in inner:
        return inner
    from ainbox._core.system import bounded_yaml

    try:
        return joined_surrogates(bounded_yaml.load(text))
    except Malformed:
        return None


def joined_surrogates(value: str) -> str:
    """JSON writers escape an emoji as two halves, which PyYAML leaves apart."""
    try:
        return value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise Malformed("it escapes half of a character") from None
