"""What `plugins install` is given: our own extras, or whatever pip takes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ainbox._core.errors import InvalidValueError, NotFoundError
from ainbox._core.system import extras
from ainbox._core.system.text import clip, single_line

_OURSELVES = re.compile(r"ainbox\s*(?:\[(.*)\])?\s*(?:[<>=!~@;(].*)?", re.IGNORECASE)
_EXTRAS_AFTER_PATH = re.compile(r"\[[\w\s,.-]*\]$")
_EXTRAS_AFTER_NAME = re.compile(r"[\w.-]+\s*(\[[\w\s,.-]*\])")


class Package(NamedTuple):
    spec: str
    """For pip. A path is absolute."""
    extras: str
    """The package's own, in their brackets, or empty."""


class Request(NamedTuple):
    extras: list[str]
    packages: list[Package]


def parse(specs: Iterable[str]) -> Request:
    request = Request([], [])
    for spec in specs:
        if named := extras_named(spec):
            request.extras.extend(named)
        else:
            request.packages.append(_package(single_line(spec, "plugin").strip()))
    return request


def extras_named(spec: str) -> list[str]:
    """`web` and `ainbox[web]` both name our extra."""
    known = extras.requirements()
    if spec.strip().lower() in known:
        return [spec.strip().lower()]
    if not (ourselves := _OURSELVES.fullmatch(spec.strip())):
        return []
    named = (ourselves[1] or "").lower().replace(",", " ").split()
    if not named or not set(named) <= set(known):
        raise InvalidValueError(
            f"{clip(spec)!r} is neither a plugin nor an extra",
            f"The extras are: {', '.join(known) or 'none'}. To upgrade AInbox, run its installer again.",
        )
    return named


def _package(spec: str) -> Package:
    if not spec or spec.startswith("-"):
        raise InvalidValueError(f"{clip(spec)!r} is not a plugin", "Give a name, a path or a URL.")
    path = _EXTRAS_AFTER_PATH.sub("", spec)
    own_extras = spec[len(path) :]
    is_file_name = path.startswith((".", "~")) or path.endswith((".whl", ".zip", ".tar.gz"))
    if "://" in spec or not (is_file_name or "/" in path or os.sep in path):
        after_name = _EXTRAS_AFTER_NAME.match(spec)
        return Package(spec, after_name[1] if after_name else "")
    path = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(path):
        raise NotFoundError(f"There is no {path}", "Check the path.")
    return Package(path, own_extras)
