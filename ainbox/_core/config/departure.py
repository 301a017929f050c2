"""Whether a workspace is gone: removed, cleaned, or replaced by a new one at its path.

It is judged by a footprint, taken when an agent last worked there. In doubt, a workspace is not gone.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ainbox._core.system import files

from . import paths
from .identity import Identity

Footprint = dict[str, Any]
CAUSES = REMOVED, CLEANED, REPLACED = "removed", "cleaned", "replaced"


def footprint_of(workspace: str) -> Footprint:
    top = paths.work_tree_top(workspace)
    return {
        "disk": _disk(workspace),
        "inode": _inode(workspace),
        "mailbox": mailbox_birth(workspace),
        "git": (top and paths.git_folder(top)) or "",
    }


def mailbox_birth(workspace: str) -> str:
    """Tells one `.mailbox/` from the next, by a file that is written once. Empty if there is none."""
    mailbox = os.path.join(workspace, paths.MAILBOX)
    try:
        os.stat(os.path.join(mailbox, "inbox"))
        return str(os.stat(os.path.join(mailbox, ".gitignore")).st_mtime_ns)
    except (OSError, ValueError):
        return ""


def why_gone(workspace: str, workspace_id: str | None, footprint: Footprint) -> str | None:
    """For a path on this machine and in this container. None if the workspace is there, or may be."""
    if footprint.get("mailbox") and footprint["mailbox"] == mailbox_birth(workspace):
        return None
    with suppress(OSError, ValueError):
        if "disk" not in footprint:  # AInbox 0.3 takes none.
            return REMOVED if files.is_missing(workspace) else None
        if footprint["disk"] != _disk(workspace):  # Its disk is not mounted.
            return None
        if files.is_missing(workspace) or _is_another(workspace, workspace_id):
            if _found_at(workspace, workspace_id, footprint):
                return None
            return REMOVED if files.is_missing(workspace) else REPLACED
        if footprint.get("mailbox") and files.is_missing(os.path.join(workspace, paths.MAILBOX, "inbox")):
            return CLEANED
    return None


def path_now(workspace: str, workspace_id: str | None, footprint: Footprint) -> str:
    """Where the workspace has moved since its agent last worked, or else where it was."""
    with suppress(OSError, ValueError):
        if "inode" in footprint and _inode(workspace) != footprint["inode"]:
            return _found_at(workspace, workspace_id, footprint) or workspace
    return workspace


def _found_at(workspace: str, workspace_id: str | None, footprint: Footprint) -> str | None:
    return next(
        (one for one in _may_be_at(workspace, footprint) if _is_same(one, workspace_id, footprint)), None
    )


def _is_another(workspace: str, workspace_id: str | None) -> bool:
    """The id cannot be read without leave to look, or while the link to the repository is broken."""
    top = paths.work_tree_top(workspace)
    can_tell = os.access(workspace, os.R_OK | os.X_OK) and (top is None or paths.git_folder(top))
    return bool(can_tell) and Identity(workspace).workspace_id != workspace_id


def _is_same(path: str, workspace_id: str | None, footprint: Footprint) -> bool:
    """The inode alone does not tell, since a new folder often gets that of one just removed."""
    if _inode(path) != footprint.get("inode"):
        return False
    has_its_mailbox = footprint.get("mailbox") and footprint["mailbox"] == mailbox_birth(path)
    return has_its_mailbox or Identity(path).workspace_id == workspace_id


def _may_be_at(workspace: str, footprint: Footprint) -> Iterator[str]:
    """Where git has moved it, where a rename of it or a folder above leads, and one folder down."""
    if isinstance(git := footprint.get("git"), str) and git and (top := paths.work_tree_of(git)):
        parts = workspace.split(os.sep)
        yield from (os.path.join(top, *parts[start:]) for start in range(len(parts), 0, -1))
    above = _nearest_existing(os.path.dirname(workspace))
    first, *rest = os.path.relpath(workspace, above).split(os.sep)
    for name in os.listdir(above):
        yield os.path.join(above, name, *rest)
        yield os.path.join(above, name, first, *rest)


def _nearest_existing(path: str) -> str:
    while files.is_missing(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def _disk(path: str) -> str:
    """A disk's number can change with a restart, so the one that holds the home folder goes without."""
    disk, of_home = (os.stat(_nearest_existing(one)).st_dev for one in (path, files.home()))
    return "" if disk == of_home else str(disk)


def _inode(path: str) -> str:
    try:
        return str(os.stat(path).st_ino)
    except OSError:
        return ""
