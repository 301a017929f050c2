"""What `--ref` stands for. A name such as `HEAD` moves on, so a vote is bound to the commit behind it."""

from __future__ import annotations

import os

from .._core.errors import InvalidValueError
from .._core.session import Session
from . import acts

_HASH_LENGTHS = (40, 64)
_GIT_PATIENCE_SECONDS = 30


def spellings(session: Session, given: str) -> list[str]:
    """The whole hash if git knows `given` in the workspace, else `given`. A short hash is kept too."""
    ref = acts.line(given, "ref")
    if is_whole_hash(ref):
        return [ref.lower()]
    if commit := _commit(session.workspace.path, ref):
        return [commit, ref] if commit.startswith(ref) else [commit]
    if ref.partition("~")[0].partition("^")[0] in ("HEAD", "@"):
        raise InvalidValueError(
            f"git finds no commit {ref} in {session.workspace.path}", "Give --ref the commit's hash."
        )
    return [ref]


def is_whole_hash(ref: str | None) -> bool:
    return ref is not None and len(ref) in _HASH_LENGTHS and set(ref.lower()) <= set("0123456789abcdef")


def _commit(folder: str, ref: str) -> str | None:
    import subprocess

    if ref.startswith(("-", "^")) or not ref.isprintable() or not (git := _git()):
        return None
    command = [git, "-C", folder, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_PATIENCE_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InvalidValueError(f"git could not look up the ref: {error}", "Give the whole hash.") from None
    return None if done.returncode else done.stdout.decode("ascii", "replace").strip()


def _git() -> str | None:
    """Never one from the current folder, where Windows looks first."""
    name = "git.exe" if os.name == "nt" else "git"
    paths = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
