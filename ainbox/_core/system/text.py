"""Text as people and their editors save it, and as it is safe to show."""

from __future__ import annotations

import codecs
import re
from typing import BinaryIO

from ainbox._core.errors import InvalidValueError, Malformed

LINE_BREAKS = frozenset("\n\r\v\f\x85\u2028\u2029")

_PIECE = 256 * 1024
# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BIDI_OVERRIDES = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {
    **{code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    **{code: f"\\u{code:04x}" for code in (0x2028, 0x2029, *_BIDI_OVERRIDES)},
}
_ESCAPES_KEEPING_LAYOUT = {code: shown for code, shown in _ESCAPES.items() if chr(code) not in "\n\t"}


def sniff(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that `data` starts with, if any, and the encoding."""
    return next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))


def unit_size(data: bytes) -> int:
    """How many bytes an ASCII character takes in the encoding of `data`."""
    return len("a".encode(sniff(data)[1]))


def decode(data: bytes, *, cut_off: bool = False) -> str:
    """With `cut_off`, `data` is only the start of a file and may end inside a character."""
    mark, encoding = sniff(data)
    try:
        return codecs.getincrementaldecoder(encoding)().decode(data[len(mark) :], final=not cut_off)
    except UnicodeDecodeError as error:
        raise Malformed(f"it is not valid {encoding.upper()} at byte {error.start + len(mark)}") from None


def read_limited(stream: BinaryIO, limit: int, too_long: str) -> str:
    """Read a whole text, but give up as soon as it cannot fit in `limit` bytes of UTF-8."""
    start = stream.read(4)
    allowed = limit * unit_size(start) + len(sniff(start)[0])
    # In pieces, since a read sets aside all that it is asked for. A short one is the end, at a terminal too.
    pieces, size, is_more = [start], len(start), len(start) == 4
    while is_more and size <= allowed:
        pieces.append(stream.read(_PIECE))
        size += len(pieces[-1])
        is_more = len(pieces[-1]) == _PIECE
    if size > allowed:
        raise Malformed(too_long)
    data = b"".join(pieces)
    del pieces
    return decode(data)


def read_exactly(stream: BinaryIO, limit: int, too_long: str) -> str:
    """The same for UTF-8 alone, of which every byte is kept."""
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise Malformed(too_long)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise Malformed(f"it is not valid UTF-8 at byte {error.start}") from None


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_end_of(text: str) -> str:
    """The line end that the first line uses."""
    first, newline, _ = text.partition("\n")
    if newline:
        return "\r\n" if first.endswith("\r") else "\n"
    return "\r" if "\r" in first else "\n"


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def has_line_break(value: str) -> bool:
    return not LINE_BREAKS.isdisjoint(value)


def valid_unicode(value: str, what: str) -> str:
    """Under a non-UTF-8 locale, arguments arrive with their bytes escaped; this takes them back."""
    if value.isascii():
        return value
    try:
        return value.encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        raise InvalidValueError(f"The {what} is not valid UTF-8", "Convert it to UTF-8.") from None


def single_line(value: str, what: str) -> str:
    value = valid_unicode(value, what)
    if has_line_break(value):
        raise InvalidValueError(f"The {what} has a line break", "Keep it to one line; the body takes more.")
    return value


def inert_line(text: str) -> str:
    """`text` on one line, with everything that a terminal would act on spelled out."""
    return text if text.isprintable() else text.translate(_ESCAPES)


def inert_lines(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_ESCAPES_KEEPING_LAYOUT)


def without_credentials(text: str) -> str:
    """For showing a URL, or text that holds one."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def clip(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
