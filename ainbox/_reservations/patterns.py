"""Whether two patterns can mean the same file, be it one that does not exist yet.

`*` and `?` stay within a name, and `**` is any number of folders. Case and Unicode form never count, as on
macOS. A pattern is only ever compared, in time that is at most the product of the two lengths.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

EVERYTHING = "**"
# In a real file's name `*` and `?` stand for themselves, so the wildcards become what no name can hold.
_RUN, _ONE = "\0", "/"
_FOLDERS = _RUN * 2
_CHOICES = r"\{([^{},]*,[^{}]*)\}"


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def overlap(one: str, other: str) -> bool:
    return _meet(_parts(one), _parts(other), _FOLDERS, _names_meet)


def matches(pattern: str, path: str) -> bool:
    return _meet(_parts(pattern), _folded(path).split("/"), _FOLDERS, _names_meet)


def includes(pattern: str, other: str) -> bool:
    """Whether all that `other` means is meant by `pattern`. Where that is hard to tell, no."""
    if not has_wildcard(other):
        return matches(pattern, other)
    outer = _parts(pattern)
    return _parts(other) == outer or (outer[-1] == _FOLDERS and _parts(other)[: len(outer) - 1] == outer[:-1])


def alternatives(pattern: str, most: int) -> list[str]:
    """`{a,b}` spelled out as a shell would, perhaps with repeats, stopping at more than `most`."""
    done: list[str] = []
    pending = [pattern]
    while pending and len(done) <= most:
        text = pending.pop()
        if braces := re.search(_CHOICES, text):
            before, after = text[: braces.start()], text[braces.end() :]
            pending += [before + choice + after for choice in reversed(braces[1].split(","))]
        else:
            done.append(text)
    return done


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


@lru_cache(maxsize=4096)
def _parts(pattern: str) -> tuple[str, ...]:
    parts = tuple(name.replace("*", _RUN).replace("?", _ONE) for name in _folded(pattern).split("/"))
    # A shell would turn a last `*` into folders too, with all that is in them.
    return (*parts, _FOLDERS) if parts[-1] == _RUN else parts


def _names_meet(one: str, other: str) -> bool:
    if not any(wildcard in name for name in (one, other) for wildcard in (_RUN, _ONE)):
        return one == other
    return _meet(one, other, _RUN, lambda a, b: a == b or _ONE in (a, b))


def _meet(one: Sequence[str], other: Sequence[str], run: str, fit: Callable[[str, str], bool]) -> bool:
    """Walks both at once. `run` stands for any number of items, and `fit` compares the others."""
    seen, pending = {(0, 0)}, [(0, 0)]
    while pending:
        i, j = pending.pop()
        a, b = one[i] if i < len(one) else None, other[j] if j < len(other) else None
        if a is None and b is None:
            return True
        if run in (a, b):
            steps = [step for step, item in (((i + 1, j), a), ((i, j + 1), b)) if item is not None]
        else:
            steps = [(i + 1, j + 1)] if a is not None and b is not None and fit(a, b) else []
        pending += [step for step in steps if step not in seen]
        seen.update(steps)
    return False
