"""The figures as a markdown table, and its place in docs/performance.md."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path

from .harness import Figure

_PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
_BEGIN, _END = "<!-- Written by ./scripts/benchmark --write -->\n", "\n<!-- End of the table -->"
_SECTION = re.compile(r"^\| \*\*(\w+)\*\* .*(?:\n\| (?!\*\*).*)*", re.MULTILINE)


def top() -> str:
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    columns = "| What | Measured | Target |\n| --- | --- | --- |"
    return f"{machine}, Python {platform.python_version()}.\n\n{columns}"


def heading(suite: str) -> str:
    return f"| **{suite}** | | |"


def row(figure: Figure) -> str:
    digits = {"x": 2, " s": 1}.get(figure.unit, 0)
    value = f"{figure.value:.{digits}f}{figure.unit}{' (missed)' * figure.is_missed}"
    target = "" if figure.target is None else f"{figure.target:.3g}{figure.unit}"
    return f"| {figure.what} | {value} | {target} |"


def write(suite: str, figures: Iterable[Figure]) -> None:
    """The rows of other suites stay as they are."""
    before, _, rest = _PAGE.read_text("utf-8").partition(_BEGIN)
    old, end, after = rest.partition(_END)
    if not end:
        raise SystemExit(f"{_PAGE} lacks the lines {_BEGIN.strip()} and {_END.strip()}.")
    sections = {found[1]: found[0] for found in _SECTION.finditer(old)}
    sections[suite] = "\n".join([heading(suite), *map(row, figures)])
    new = "\n".join([top(), *(sections[name] for name in sorted(sections)), ""])
    _PAGE.write_text(f"{before}{_BEGIN}{new}{_END}{after}", "utf-8", newline="\n")
