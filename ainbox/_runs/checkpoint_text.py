"""The markdown of a checkpoint. Its writer may be on its last tokens, so a missing section is no error."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._core.text import with_lf

SECTIONS = (
    "Decisions",
    "Progress",
    "Next action",
    "Artifacts",
    "Code state",
    "Tests",
    "Dead ends",
    "Blockers",
)
_FENCE = r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)"
_HEADING = r" {0,3}#{1,6}\s+(.*)"
_LABEL = r"[-*+\d.)_ ]{0,9}([A-Za-z][A-Za-z -]{3,15})[*_ ]{0,4}(?::.*)?"


class Notes(NamedTuple):
    text: str
    """With every section, and the git state."""
    missing: list[str]


def complete(body: str, git_state: str) -> Notes:
    body = with_lf(body).lstrip("\n").rstrip()
    headings, open_fence = _scan(body)
    present = {name for name in SECTIONS if any(_names(heading, name) for heading in headings)}
    parts = [f"{body}\n{open_fence}" if open_fence else body]
    if not present:
        parts.insert(0, "## Progress")
        present = {"Progress"}
    missing = [name for name in SECTIONS if name not in present]
    parts += [f"## {name}\n\nNot recorded." for name in missing]
    return Notes("\n\n".join([*parts, f"## Git state\n\n{git_state}"]) + "\n", missing)


def _stem(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", name.lower())).removesuffix("s")


def _names(heading: str, section: str) -> bool:
    """`2. **Dead-ends**` and `Progress and blockers` count too."""
    return f" {_stem(section)}" in f" {_stem(heading)}"


def _is_section(label: str) -> bool:
    return _stem(label) in map(_stem, SECTIONS)


def _scan(body: str) -> tuple[list[str], str]:
    """Headings and labels like `**Tests:**` outside code blocks, and the fence of a block left open."""
    headings, fence = [], ""
    for line in body.split("\n"):
        if marks := re.fullmatch(_FENCE, line):
            if not fence:
                fence = marks[1]
            elif marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        elif not fence and (heading := re.fullmatch(_HEADING, line)):
            headings.append(heading[1])
        elif not fence and (label := re.fullmatch(_LABEL, line)) and _is_section(label[1]):
            headings.append(label[1])
    return headings, fence
