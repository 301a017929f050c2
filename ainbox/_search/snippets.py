"""The part of a body that shows why it matched."""

from __future__ import annotations

import re
import unicodedata

from .words import Term

_BEFORE = 50
_LENGTH = 160


class _Folding(dict[int, str]):
    """Drops case and accents, one character for one, so that positions stay what they were."""

    def __missing__(self, code: int) -> str:
        self[code] = unicodedata.normalize("NFKD", chr(code)).casefold()[0]
        return self[code]


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_Folding())


def _position(folded: str, term: Term) -> int | None:
    """Where the term stands as typed, or else where its words do; as whole words if possible."""
    typed = _folded(unicodedata.normalize("NFC", term.typed.rstrip("*")))
    loosely = r"[\W_]{0,20}".join(re.findall(r"[^\W_]+", typed))
    end = "" if term.is_prefix else "(?![a-z0-9])"
    for pattern in filter(None, (re.escape(typed), loosely)):
        if match := re.search(f"(?<![a-z0-9]){pattern}{end}", folded):
            return match.start()
    return folded.find(typed) if typed in folded else None


def snippet(body: str, wanted: list[Term]) -> str:
    """Around the first of the terms that the body holds; its start if only the subject matched."""
    body = unicodedata.normalize("NFC", body.strip())
    folded = _folded(body)
    found = next((at for term in wanted if (at := _position(folded, term)) is not None), 0)
    start = max(0, found - _BEFORE)
    if start and (gap := re.search(r"\s", body[start:found])):
        start += gap.end()
    shown = " ".join(body[start : start + _LENGTH].split())
    return f"{'…' * bool(start)}{shown}{'…' * (start + _LENGTH < len(body))}"
