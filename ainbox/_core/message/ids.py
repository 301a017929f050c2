"""Message ids, and the file names made of them."""

from __future__ import annotations

import os
from datetime import datetime

from ainbox._core.errors import Malformed
from ainbox._core.system.clock import format_time, parse_time

_ID_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-")
_STAMP_LENGTH = len("20300131T170000Z_")


def _shaped(digits: str) -> str:
    return f"{digits[:8]}-{digits[8:12]}"


def new_id(microsecond: int) -> str:
    """The id starts with the fraction of its second, so file names sort in the order sent."""
    return _shaped(f"{microsecond:05x}{os.urandom(4).hex()}")


def microsecond_in(message_id: str) -> int:
    """The one that `new_id` was given. For an id from elsewhere it means nothing."""
    try:
        return int(message_id[:5], 16)
    except ValueError:
        return 0


def exact_time(second: datetime, message_id: str) -> datetime:
    """For ordering things of several kinds that were made within one second."""
    return second.replace(microsecond=min(microsecond_in(message_id), 999_999))


def derived_id(*cause: str) -> str:
    """The same id for the same cause, so that mail made again after a crash is no duplicate."""
    return _shaped(digest(*cause))


def digest(*parts: str) -> str:
    import hashlib

    framed = "".join(f"{len(part)}:{part}" for part in parts)
    return hashlib.sha256(framed.encode("utf-8", "surrogatepass")).hexdigest()


def is_id(text: str) -> bool:
    return 0 < len(text) <= 128 and text[0].isalnum() and _ID_CHARACTERS.issuperset(text)


def file_name(sent_at: datetime, message_id: str) -> str:
    return f"{format_time(sent_at).replace('-', '').replace(':', '')}_{message_id}.md"


def id_in(name: str) -> str | None:
    """The id in a file name of the standard pattern."""
    if name[_STAMP_LENGTH - 2 : _STAMP_LENGTH] == "Z_" and name.endswith(".md"):
        return name[_STAMP_LENGTH:-3]
    return None


def time_in(name: str) -> datetime | None:
    """When the message in a file of the standard pattern was sent."""
    try:
        return parse_time(f"{name[:4]}-{name[4:6]}-{name[6:11]}:{name[11:13]}:{name[13:16]}")
    except Malformed:
        return None
