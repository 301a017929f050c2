"""The guide inside an instruction file of the user's, for a host that expands no imports."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ainbox._core.system import files, text
from ainbox._plugins.checks import Removal

from . import instructions
from .user_instructions import leave

_OPENING = "<!-- From AInbox. Once you edit it, `mailbox init -g` and `mailbox uninstall` leave it alone. -->"


class _File:
    """Cut at bytes, so that the user's own survive in any encoding."""

    def __init__(self, path: str) -> None:
        data = files.read_bytes(path) or b""
        self.mark, self.encoding = text.sniff(data)
        self.rest = data[len(self.mark) :]
        self.line_end = text.line_end_of(self.rest.decode(self.encoding, "replace"))

    def encoded(self, content: str) -> bytes:
        return content.replace("\n", self.line_end).encode(self.encoding)

    def has_guide(self) -> bool:
        return self.encoded(_OPENING) in self.rest

    def around_guide(self) -> tuple[bytes, bytes] | None:
        """What comes before and after it. None if it is missing, or has been edited."""
        before, opening, remainder = self.rest.partition(self.encoded(_OPENING))
        guide, closing, after = remainder.partition(self.encoded(" -->"))
        content = text.with_lf((opening + guide + closing).decode(self.encoding, "replace"))
        if not instructions.is_ours(f"{content}\n"):
            return None
        line_ends = (ending.encode(self.encoding) for ending in (self.line_end, "\r\n", "\n"))
        return before, after.removeprefix(next(filter(after.startswith, line_ends), b""))


def embed_guide(path: str, note: str) -> None:
    """At the top, since a host reads only so much."""
    file = _File(path)
    if around := file.around_guide() if file.has_guide() else (b"", file.rest):
        guide = file.encoded(instructions.signed(f"{_OPENING}\n{instructions.guide_text()}\n{note}\n"))
        if (rest := guide.join(around)) != file.rest:
            files.rewrite_users_file(path, file.mark + rest)


def embedded_guide_removals(path: str) -> Iterator[Removal]:
    if _File(path).around_guide():
        yield Removal(what=f"the guide from {path}", remove=partial(_remove, path))


def _remove(path: str) -> None:
    file = _File(path)
    if around := file.around_guide():
        leave(path, file.mark + b"".join(around))
