"""The figures as a markdown table, and its place in docs/performance.md."""

from __future__ import annotations

import os
import platform
import re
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


def is_missed(figure: Figure, value: float) -> bool:
    return figure.target is not None and value > figure.target


def row(figure: Figure, value: float) -> str:
    digits = {"x": 2, " s": 1}.get(figure.unit, 0)
    shown = f"{value:.{digits}f}{figure.unit}{' (missed)' * is_missed(figure, value)}"
    target = "" if figure.target is None else f"{figure.target:.4g}{figure.unit}"
    return f"| {figure.what} | {shown} | {target} |"


def write(suite: str, rows: list[str], *, is_whole: bool) -> None:
    """The rows of other suites stay as they are. So do this suite's other rows, unless `is_whole`."""
    before, _, rest = _PAGE.read_text("utf-8").partition(_BEGIN)
    old, end, after = rest.partition(_END)
    if not end:
        raise SystemExit(f"{_PAGE} lacks the lines {_BEGIN.strip()} and {_END.strip()}.")
    sections = {found[1]: found[0] for found in _SECTION.finditer(old)}
    kept = [] if is_whole else sections.get(suite, "").splitlines()[1:]
    by_label = {line.split(" | ")[0]: line for line in (*kept, *rows)}
    sections[suite] = "\n".join([heading(suite), *by_label.values()])
    new = "\n".join([top(), *(sections[name] for name in sorted(sections)), ""])
    _PAGE.write_text(f"{before}{_BEGIN}{new}{_END}{after}", "utf-8", newline="\n")
