"""A teammate's worktree and branch. Git runs none of the repository's hooks for us."""

from __future__ import annotations

import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

from ainbox._core.config import paths
from ainbox._core.errors import ConflictError, InvalidValueError, MailboxError
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import storage
from ainbox._core.notices import quoted
from ainbox._core.system import files
from ainbox._core.system.text import clip, counted

from .records import Teammate

FOLDER = ".teammates"
"""Inside the project, so that a host's trust in that holds there too."""
BRANCHES = "teammate/"
_MADE_AGAIN = ("__pycache__", "node_modules", ".venv", ".DS_Store")
_HERE = "With --here, it works in this folder."


def create(teammate: Teammate, start: str) -> None:
    """At the commit that is checked out in `start`. What an earlier teammate of that name left is used."""
    if _is_worktree(teammate):
        return
    try:
        head = _git(start, "rev-parse", "--verify", "HEAD")
    except MailboxError:
        raise InvalidValueError(f"{start} has no git commit to start a worktree at", _HERE) from None
    parent = os.path.dirname(teammate.folder)
    if os.path.islink(parent) or os.path.islink(teammate.folder):
        raise ConflictError(f"{teammate.folder} leads through a link", f"Remove that. {_HERE}")
    if not os.path.lexists(ignoring := os.path.join(parent, ".gitignore")):
        files.replace(ignoring, b"*\n")
    _forget_if_deleted(teammate)
    if _has_branch(teammate):
        _git(teammate.project, "worktree", "add", teammate.folder, teammate.branch)
    else:
        _git(teammate.project, "worktree", "add", "-b", teammate.branch, teammate.folder, head)
        teammate.base = head


def remove(teammate: Teammate) -> None:
    """With its branch. It refuses if work or mail would be lost."""
    folder, branch = teammate.folder, teammate.branch
    tips = [f"refs/heads/{branch}"] if _has_branch(teammate) else []
    if is_there := os.path.lexists(folder):
        if not _is_worktree(teammate):
            raise ConflictError(f"{folder} is no longer a worktree of the project", "Remove it yourself.")
        if _git(folder, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"):
            raise ConflictError(
                f"{folder} stays, since it has uncommitted work", "Commit and merge that, or discard it."
            )
        tips.append(_git(folder, "rev-parse", "HEAD"))
    merged = ["--not", f"--exclude={BRANCHES}*", "--branches", *filter(None, [teammate.base])]
    if tips and (count := int(_git(teammate.project, "rev-list", "--count", *tips, *merged, "--"))):
        raise ConflictError(
            f"{folder} and {branch} stay, with {counted(count, 'unmerged commit')}",
            "Merge them. To discard them, use `git worktree remove` and `git branch -D`.",
        )
    if is_there:
        _check_ignored_files(teammate)
        _check_mail(teammate)
        _git(teammate.project, "worktree", "remove", folder)
    _forget_if_deleted(teammate)
    if _has_branch(teammate):
        _git(teammate.project, "branch", "-D", branch)


def _check_ignored_files(teammate: Teammate) -> None:
    """Git would remove them without a word. Only what tools make again may go."""
    listing = _git(teammate.folder, "status", "--porcelain", "-z", "--ignored", "--untracked-files=normal")
    own = (Path(teammate.workspace), Path(teammate.workspace, paths.MAILBOX))
    kept = []
    for name in (entry[3:] for entry in listing.split("\0") if entry):
        path = Path(teammate.folder, name)
        is_cache = path.name in _MADE_AGAIN or (path / "CACHEDIR.TAG").exists()
        if not (is_cache or path in own or own[1] in path.parents):
            kept.append(name)
    if kept:
        raise ConflictError(
            f"{teammate.folder} stays, since it has files that git ignores: {quoted(', '.join(kept), 300)}",
            "Move or delete them, and run this again.",
        )


def _check_mail(teammate: Teammate) -> None:
    if not teammate.workspace:
        return
    own = Workspace(teammate.workspace)
    for folder, what, command in (
        (own.inbox, "unread", "read --all"),
        (own.outbox, "unsent", "sync"),
        (own.draft, "drafted", ""),
        (os.path.join(own.mailbox, "set-aside"), "refused", ""),
    ):
        if found := [one for one in Path(folder).rglob("*") if storage.is_message_name(one.name)]:
            line = f"cd {shlex.quote(own.path)} && mailbox {command} --as {teammate.name}"
            raise ConflictError(
                f"{teammate.folder} stays, since it has {counted(len(found), f'{what} message')}",
                f"Run `{line}`, or empty {folder}." if command else f"Empty {folder}, and run this again.",
            )


def _is_worktree(teammate: Teammate) -> bool:
    """Its agent could point `.git` at a repository whose settings run programs."""
    folder = teammate.folder
    return paths.is_linked_worktree(folder) and paths.main_checkout(folder) == teammate.project


def _has_branch(teammate: Teammate) -> bool:
    return bool(_git(teammate.project, "branch", "--list", teammate.branch))


def _forget_if_deleted(teammate: Teammate) -> None:
    if not os.path.lexists(teammate.folder):
        with suppress(MailboxError):
            _git(teammate.project, "worktree", "remove", teammate.folder)


def _git(folder: str, *arguments: str) -> str:
    kept = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
    try:
        done = subprocess.run(
            [
                "git",
                "-C",
                folder,
                "-c",
                f"core.hooksPath={os.devnull}",
                "-c",
                "core.fsmonitor=false",
                *arguments,
            ],
            env={name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name in kept},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise MailboxError("git was not found", f"Install it. {_HERE}") from None
    if done.returncode:
        cause = clip(" ".join(done.stderr.split()), 300)
        raise MailboxError(f"`git {arguments[0]}` failed: {cause}", "Mend that, and try again.")
    return done.stdout.strip()
