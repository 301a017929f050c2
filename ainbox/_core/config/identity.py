"""Who is this, in which workspace and project? Commands, hooks, the MCP server and wake-ups all ask here.

A path is no identity: folders move, worktrees come back at old paths, and containers all have a `/workspace`.
So a workspace and a project each have an id. It is kept in git's own folder, which `git clean` leaves alone
and no clone brings along. Until it can be stored, as in a sandbox, it follows from the folder itself.
"""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

from ainbox._core.message.ids import digest
from ainbox._core.message.names import safe_name
from ainbox._core.system import machine, state_files

from . import paths

_IN_GIT = "ainbox"


class Identity:
    """The ids of one workspace. Reading them writes nothing into it or its repository; `store` does."""

    def __init__(self, workspace: str) -> None:
        self.workspace = workspace

    @cached_property
    def machine_id(self) -> str:
        return machine.stored_id()

    @property
    def workspace_id(self) -> str:
        """A move keeps it. A copy, or a new worktree at an old path, has another."""
        return self._of_workspace.id

    @property
    def project_id(self) -> str:
        """The same in all worktrees and submodules of a repository. Outside git, the workspace's."""
        return self._of_project.id

    @cached_property
    def project_state(self) -> str:
        """The folder for what the whole project must keep. A sandboxed shell can only read it."""
        if self._repository:
            return os.path.join(self._repository, _IN_GIT)
        return os.path.join(self.workspace, paths.MAILBOX, "state")

    def store(self) -> None:
        self._of_workspace.store()
        self._of_project.store()

    @cached_property
    def _top(self) -> str | None:
        return paths.work_tree_top(self.workspace)

    @cached_property
    def _repository(self) -> str | None:
        return paths.outermost_repository(self._top) if self._top else None

    @cached_property
    def _of_workspace(self) -> _Label:
        inside = os.path.join(self.workspace, paths.MAILBOX, "state", "workspace.json")
        if not (self._top and (git := paths.git_folder(self._top))):
            return _Label(self.workspace, [inside], self.machine_id, None)
        name = safe_name(os.path.relpath(self.workspace, self._top))
        in_git = os.path.join(git, _IN_GIT, "workspaces", f"{name}.json")
        # The second copy follows a move within the work tree, and outlasts `git init`.
        is_linked_top = os.path.isfile(os.path.join(self.workspace, ".git"))
        return _Label(self.workspace, [in_git] if is_linked_top else [in_git, inside], self.machine_id, git)

    @cached_property
    def _of_project(self) -> _Label:
        if not self._repository:
            return self._of_workspace
        file = os.path.join(self.project_state, "project.json")
        return _Label(self._repository, [file], self.machine_id, self._repository)


class _Label:
    """The id of `folder`, kept in `copies` with what tells the folder from a copy of it."""

    def __init__(self, folder: str, copies: list[str], machine_id: str, git: str | None) -> None:
        self._copies = copies
        self._facts = {
            "path": folder,
            "source": machine.source_of(folder),
            "inode": _status(folder, "st_ino"),
            "machine": machine_id,
        }
        self._found = list(map(state_files.load, copies))
        own = (one for one in self._found if self._is_own(one, is_first=one is self._found[0]))
        self.stored = next(own, {})
        # Inodes are used again. Git writes one of these files when it makes its folder, and never again.
        born = git and [_status(os.path.join(git, n), "st_mtime_ns") for n in ("commondir", "description")]
        self.id: str = self.stored.get("id") or digest(ascii([self._facts, born]))[:16]

    def _is_own(self, stored: dict[str, Any], *, is_first: bool) -> bool:
        if not all(isinstance(stored.get(key), str) for key in ("id", "path", "source")):
            return False
        if not (stored["id"].isascii() and stored["id"].isalnum()):
            return False
        if stored.get("inode") == self._facts["inode"]:
            return True
        # Another inode is a copy, unless the original is no more: a restore, or a move to another disk.
        path = stored["path"]
        is_in_sight = (
            stored.get("machine") == self._facts["machine"] and machine.source_of(path) == stored["source"]
        )
        return is_first and is_in_sight and (path == self._facts["path"] or not os.path.lexists(path))

    def store(self, **more: str) -> None:
        self.stored = {"schema": 1, **self.stored, "id": self.id, **self._facts, **more}
        for number, file in reversed(list(enumerate(self._copies))):  # A sandbox lets us write the last.
            # No `.mailbox/` is made for this: a command that only looks leaves the workspace as it was.
            mailbox = os.path.dirname(os.path.dirname(file))
            is_wanted = os.path.basename(mailbox) != paths.MAILBOX or os.path.isdir(mailbox)
            if is_wanted and self._found[number] != self.stored:
                state_files.save(file, self.stored)
                self._found[number] = self.stored


def _status(path: str, field: str) -> int:
    try:
        return int(getattr(os.stat(path), field))
    except OSError:
        return 0
