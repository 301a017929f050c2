"""Which workspace a folder belongs to, and which git checkout."""

from __future__ import annotations

import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress

from ainbox._core.errors import InvalidValueError, StorageError
from ainbox._core.system import files

MAILBOX = ".mailbox"
CONFIG = "config.yaml"
MAIL_FOLDERS = ("inbox", "outbox", "sent", "archive", "draft")


def global_folder() -> str:
    return os.path.join(files.home(), MAILBOX)


def global_config() -> str:
    return os.path.join(global_folder(), CONFIG)


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise StorageError("The current folder has been removed", "Change to one that exists.") from None


def _self_and_parents(folder: str) -> Iterator[str]:
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        folder = parent
        yield folder


def nearest_existing(path: str) -> str:
    return next(filter(os.path.lexists, _self_and_parents(path)), path)


def _is_work_tree_top(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, ".git"))


def is_home(folder: str) -> bool:
    try:
        return os.path.samefile(folder, files.home())
    except OSError:
        return False


def _has_own_mailbox(folder: str) -> bool:
    mailbox = os.path.join(folder, MAILBOX)
    try:
        if sys.platform != "win32" and os.stat(mailbox).st_uid != os.geteuid():
            return False
        return not {CONFIG, *MAIL_FOLDERS}.isdisjoint(os.listdir(mailbox)) and not is_home(folder)
    except OSError:  # An unreadable mailbox still counts, or its settings would be ignored.
        return os.path.isdir(mailbox) and not is_home(folder)


def stand_in(top: str, folder: str) -> str | None:
    """Where git's own folder holds what `git clean` must not take from the workspace `folder`."""
    git = git_folder(top)
    return git and os.path.normpath(os.path.join(git, "ainbox", "kept", os.path.relpath(folder, top)))


def _has_kept_settings(top: str, folder: str) -> bool:
    kept = stand_in(top, folder)
    return bool(kept and os.path.exists(os.path.join(kept, MAILBOX, CONFIG)))


def find_workspace(start: str) -> str:
    top = work_tree_top(start)
    for folder in _self_and_parents(start):
        if _has_own_mailbox(folder) or (top and folder != top and _has_kept_settings(top, folder)):
            return folder
        if _is_work_tree_top(folder):
            return start if is_home(folder) else folder
    return start


def work_tree_top(folder: str) -> str | None:
    """The home folder never counts, or keeping it in git would make one project of all below it."""
    top = next(filter(_is_work_tree_top, _self_and_parents(folder)), None)
    return None if top is None or is_home(top) else top


def _path_in(file: str, prefix: str = "") -> str:
    """Git's links are files of one line, with a path that may be relative to their folder."""
    with files.open_regular(file) as stream:
        line = os.fsdecode(stream.readline(8192).removeprefix(BOM_UTF8)).strip()
    if not line.startswith(prefix) or not (path := line.removeprefix(prefix).strip()):
        raise ValueError("no path")
    return os.path.realpath(os.path.join(os.path.dirname(file), path))


def main_checkout(top: str) -> str:
    """The checkout or bare repository that the work tree at `top` is linked to, or else `top`."""
    link = os.path.join(top, ".git")
    if os.path.isdir(link) or not os.path.lexists(link):
        return top
    with suppress(OSError, ValueError):
        private = _path_in(link, "gitdir:")
        onward = os.path.join(private, "commondir")
        if os.path.basename(os.path.dirname(private)) != "worktrees" and not os.path.lexists(onward):
            return top  # A submodule, or a checkout whose repository is kept elsewhere.
        if os.path.isdir(common := _path_in(onward)):
            return os.path.dirname(common) if os.path.basename(common) == ".git" else common
    raise InvalidValueError(
        f"{link} does not lead to a main checkout, so the project's `encrypt` and exchange are unknown",
        "Make the main checkout readable and run `git worktree repair` there, or remove this .git file.",
    )


def git_folder(top: str) -> str | None:
    """Git's own folder for the work tree at `top`. None if its link is broken."""
    link = os.path.join(top, ".git")
    with suppress(OSError, ValueError):
        if os.path.isdir(
            folder := os.path.realpath(link) if os.path.isdir(link) else _path_in(link, "gitdir:")
        ):
            return folder
    return None


def is_linked_worktree(top: str) -> bool:
    """Its repository must confirm it, since a `.git` file can come in an archive and name any folder."""
    git = git_folder(top)
    return bool(git and work_tree_of(git) == top)


def work_tree_of(git: str) -> str | None:
    """The top that a linked worktree's git folder has noted. It may be gone."""
    with suppress(OSError, ValueError):
        top, name = os.path.split(_path_in(os.path.join(git, "gitdir")))
        return top if name == ".git" else None
    return None


def linked_worktrees(repository: str) -> list[str]:
    """The tops that git has noted. Some may be gone."""
    folder = os.path.join(repository, "worktrees")
    return [top for name in files.list_folder(folder) if (top := work_tree_of(os.path.join(folder, name)))]


def _common_folder(git: str) -> str:
    with suppress(OSError, ValueError):
        return _path_in(os.path.join(git, "commondir"))
    return git


def outermost_repository(top: str, *passed: str) -> str | None:
    """The git folder that a repository's worktrees, its submodules and theirs all lead to."""
    if not (git := git_folder(top)):
        return None
    common = _common_folder(git)
    for folder in _self_and_parents(common):
        above, name = os.path.split(folder)
        if name == "modules" and os.path.isfile(os.path.join(above, "HEAD")):
            common = _common_folder(above)
    # A submodule that was cloned first and added later keeps its `.git` folder.
    checkout, name = os.path.split(common)
    outer = superproject(checkout) if name == ".git" else None
    return (outer and outer not in passed and outermost_repository(outer, *passed, outer)) or common


def superproject(top: str) -> str | None:
    """The top of the work tree that has the one at `top` as a submodule."""
    outer = work_tree_top(os.path.dirname(top))
    if outer and outer != top:
        path = re.escape(os.path.relpath(top, outer).replace(os.sep, "/"))
        with suppress(OSError):
            listed = os.fsdecode(files.read_bytes(os.path.join(outer, ".gitmodules")) or b"")
            return outer if re.search(rf'(?m)^\s*path\s*=\s*"?{path}/?"?\s*$', listed) else None
    return None


def project_of(workspace: str) -> str:
    """The one folder that all worktrees of a repository have in common."""
    top = work_tree_top(workspace)
    return main_checkout(top) if top else workspace


def counterparts(workspace: str) -> list[str]:
    """For a workspace in a linked worktree: the same folder in the main checkout, then that one's top."""
    top = work_tree_top(workspace)
    if top is None or (main := main_checkout(top)) == top:
        return []
    return list(dict.fromkeys([os.path.normpath(os.path.join(main, os.path.relpath(workspace, top))), main]))
