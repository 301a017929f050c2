"""Where the code stands, for whoever takes over."""

from __future__ import annotations

import subprocess

from ainbox._core.system.text import inert_line

_MAX_FILES = 100
_PATIENCE_SECONDS = 20


def describe(folder: str) -> str:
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
            timeout=_PATIENCE_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [line.decode(errors="replace") for line in done.stdout.splitlines()]
