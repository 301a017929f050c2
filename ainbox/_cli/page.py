"""Output that an agent's host passes on whole. Hosts cut longer output, and the model never sees the rest."""

from __future__ import annotations

from . import output

LIMIT = 8000
"""In bytes of UTF-8, since some hosts count those, and so at most as many characters."""
_LAST_LINE = 120


def size(text: str) -> int:
    return len(_as_printed(text))


def _as_printed(text: str) -> bytes:
    return output.as_printed(text, exact=True).encode(errors="replace")


class Page:
    """Prints items as long as they fit. It keeps room for a last line, which counts those that did not."""

    def __init__(self) -> None:
        self._room = LIMIT - _LAST_LINE
        self.is_empty = True

    def add(self, item: str) -> bool:
        """False, with nothing printed, if there is no room for it."""
        if size(item) > self._room:
            return False
        self._room -= size(item)
        self.is_empty = False
        output.write(item, exact=True)
        return True

    def add_start(self, item: str, rest: str) -> None:
        """Fill the page with the start of an item that is too long, and a line on where the rest is."""
        start = _as_printed(item[:LIMIT])[: max(0, self._room - size(rest) - 1)].decode(errors="ignore")
        self._room, self.is_empty = 0, False
        output.write(f"{start}\n{rest}", exact=True)
