"""The state of a work tree, for checkpoints and results."""

from __future__ import annotations

from typing import Any

_PATIENCE_SECONDS = 20


def state_of(folder: str) -> dict[str, Any]:
    """`commit`, `branch` and `dirty`, as far as git tells them."""
    import subprocess  # It takes milliseconds to load, and `task take` does not get here.

    command = [
        "git",
        "--no-optional-locks",
        "-c",
        "core.fsmonitor=false",
        "status",
        "--porcelain=v2",
        "--branch",
    ]
    try:
        output = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return {}
    lines = output.decode(errors="replace").splitlines()
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    known = {name: value for name, value in headers.items() if not value.startswith("(")}
    is_dirty = any(not line.startswith("# ") and not line.endswith(".mailbox/") for line in lines)
    return {"commit": known.get("branch.oid"), "branch": known.get("branch.head"), "dirty": is_dirty}
