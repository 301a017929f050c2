"""The markdown of a checkpoint. A missing section is no error, since its writer may be out of tokens."""

from __future__ import annotations

import re
import subprocess
from itertools import takewhile
from typing import NamedTuple

from ainbox._core.system.text import inert_line, with_lf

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
_NOT_RECORDED = "Not recorded."
_FENCE = r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)"
_HEADING = r" {0,3}#{1,6}\s+(.*)"
_LABEL = r"[-*+\d.)_ ]{0,9}([A-Za-z][A-Za-z -]{3,15})[*_ ]{0,4}(?::.*)?"
_MAX_FILES = 100
_GIT_TIMEOUT_SECONDS = 20


class Notes(NamedTuple):
    text: str
    """With every section, and the git state."""
    missing: list[str]


def complete(body: str, git: str) -> Notes:
    body = with_lf(body).lstrip("\n").rstrip()
    headings, open_fence = _scan(body)
    present = {name for name in SECTIONS if any(_is_heading_of(heading, name) for heading in headings)}
    parts = [f"{body}\n{open_fence}" if open_fence else body]
    if not present:
        parts.insert(0, "## Progress")
        present = {"Progress"}
    missing = [name for name in SECTIONS if name not in present]
    parts += [f"## {name}\n\n{_NOT_RECORDED}" for name in missing]
    return Notes("\n\n".join([*parts, f"## Git state\n\n{git}"]) + "\n", missing)


def next_action(text: str) -> str:
    """What a completed checkpoint says under that heading or label."""
    lines = iter(text.split("\n"))
    for line in lines:
        if _is_heading_of(_title(line), "Next action"):
            said = " ".join(
                [line.partition(":")[2].lstrip("*_"), *takewhile(lambda one: not _title(one), lines)]
            )
            return "" if said.strip() == _NOT_RECORDED else said.strip()
    return ""


def _title(line: str) -> str:
    """Of a heading, or of a label like `**Tests:**`."""
    if heading := re.fullmatch(_HEADING, line):
        return heading[1]
    label = re.fullmatch(_LABEL, line)
    return label[1] if label and _is_section(label[1]) else ""


def _stem(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", name.lower())).removesuffix("s")


def _is_heading_of(heading: str, section: str) -> bool:
    """`2. **Dead-ends**` and `Progress and blockers` count too."""
    return f" {_stem(section)}" in f" {_stem(heading)}"


def _is_section(label: str) -> bool:
    return _stem(label) in map(_stem, SECTIONS)


def _scan(body: str) -> tuple[list[str], str]:
    """The titles outside code blocks, and the fence of a block left open."""
    headings, fence = [], ""
    for line in body.split("\n"):
        if marks := re.fullmatch(_FENCE, line):
            if not fence:
                fence = marks[1]
            elif marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        elif not fence and (title := _title(line)):
            headings.append(title)
    return headings, fence


def git_state(folder: str) -> str:
    """Markdown. Without git or a repository it says so, since a checkpoint is worth having anyway."""
    status = _git(folder, "status", "--porcelain", "--branch")
    if not status:
        return f"None: git reports no work tree at {inert_line(folder)}."
    branch, *changes = status
    lines = [
        f"work tree: {''.join(_git(folder, 'rev-parse', '--show-toplevel'))}",
        f"branch: {branch.removeprefix('## ')}",
        f"commit: {''.join(_git(folder, 'rev-parse', '--verify', 'HEAD')) or 'none'}",
        f"uncommitted: {len(changes) or 'nothing'}",
        *changes[:_MAX_FILES],
    ]
    if len(changes) > _MAX_FILES:
        lines.append(f"and {len(changes) - _MAX_FILES} more")
    return "\n".join(f"    {inert_line(line)}" for line in lines)


def _git(folder: str, *arguments: str) -> list[str]:
    settings = ("--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.quotePath=false")
    try:
        done = subprocess.run(
            ["git", *settings, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [line.decode(errors="replace") for line in done.stdout.splitlines()]
