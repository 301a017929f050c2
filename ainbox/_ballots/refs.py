"""What `--ref` stands for. A name such as `HEAD` moves on, so a vote is bound to the commit behind it."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.system.text import clip

from . import rules

_HASH_LENGTHS = (40, 64)
_SHORTEST_HASH = 4
_GIT_TIMEOUT_SECONDS = 30


def resolve(context: Context, given: str) -> list[str]:
    """The whole hash if git knows `given` in the workspace, else `given`. A short hash is kept too."""
    ref = rules.checked_line(given, "ref")
    if is_whole_hash(ref):
        return [ref.lower()]
    if commit := _commit(context.workspace.path, ref):
        return [commit, ref] if len(ref) >= _SHORTEST_HASH and commit.startswith(ref) else [commit]
    if _start_of(ref) in ("HEAD", "@"):
        raise InvalidValueError(
            f"git finds no commit {ref} in {context.workspace.path}", "Give --ref the commit's hash."
        )
    return [ref]


def is_whole_hash(ref: str | None) -> bool:
    return ref is not None and len(ref) in _HASH_LENGTHS and set(ref.lower()) <= set("0123456789abcdef")


def _start_of(ref: str) -> str:
    return ref.partition("~")[0].partition("^")[0]


def _commit(folder: str, ref: str) -> str | None:
    """None only if there is no such name. A branch taken as plain text would keep its vote as it moves."""
    if ref.startswith(("-", "^")) or not ref.isprintable() or not _is_in_repository(folder):
        return None
    commit = _object(folder, f"{ref}^{{commit}}")
    if commit is None and _object(folder, _start_of(ref)):
        raise _failure(f"it knows {clip(_start_of(ref))}, but finds no commit {clip(ref)}")
    return commit


def _is_in_repository(folder: str) -> bool:
    """Git cannot be asked: it says the same of a damaged repository as of none."""
    start = Path(folder).resolve()
    return "GIT_DIR" in os.environ or any(
        os.path.lexists(place / ".git") or all(os.path.isdir(place / name) for name in ("objects", "refs"))
        for place in (start, *start.parents)
    )


def _object(folder: str, name: str) -> str | None:
    if not (git := _git()):
        raise _failure("it is not on PATH")
    command = [git, "-C", folder, "rev-parse", "--verify", "--quiet", name]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_TIMEOUT_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _failure(str(error)) from None
    found, complaint = (output.decode(errors="replace").strip() for output in (done.stdout, done.stderr))
    if done.returncode == 0 and is_whole_hash(found):
        return found
    if done.returncode == 1 and not complaint:
        return None
    raise _failure(clip(complaint.partition("\n")[0], 300) or f"it exited {done.returncode} with no hash")


def _failure(cause: str) -> InvalidValueError:
    return InvalidValueError(
        f"git could not look up the ref: {cause}", "Mend that, or give --ref the commit's whole hash."
    )


def _git() -> str | None:
    """Never one from the current folder, where Windows looks first."""
    name = "git.exe" if os.name == "nt" else "git"
    paths = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
