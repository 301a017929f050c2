"""Who is this, in which workspace and project? Commands, hooks, the MCP server and wake-ups all ask here.

A path is no identity: folders move, worktrees come back at old paths, and containers all have a `/workspace`.
So a workspace and a project each have an id. It is kept in git's own folder, which `git clean` leaves alone
and no clone brings along. Until it can be stored, as in a sandbox, it follows from the folder itself.
A host session has a home: the workspace in which its hooks first met it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ainbox._core.message.ids import digest
from ainbox._core.message.names import is_name, safe_name
from ainbox._core.system import files, machine, state_files

from . import git_config, host_sessions, paths

_IN_GIT = "ainbox"
_SUBSTITUTE = f"{paths.MAILBOX}-"


def workspace_of(folder: str, session_id: str | None, *, from_hook: bool = False) -> str:
    """The workspace of whoever acts in `folder`. With `--as`, pass no session."""
    nearest = paths.find_workspace(folder)
    if session_id is None:
        return nearest
    session, here = host_sessions.load(session_id), Identity(nearest)
    # Hooks cannot act here, so they have served it elsewhere, and what they printed must work here.
    if not from_hook and session.visiting == nearest and session.workspace and not here.is_stored:
        return session.workspace if os.path.isdir(session.workspace) else nearest
    is_named = os.environ.get("MAILBOX_AGENT_ID", "").strip()
    if is_named or session.home in (None, nearest) or session.project_id != here.project_id:
        return nearest
    return home_of(session) or nearest


def workspace_of_server(folder: str, session_id: str) -> str:
    """An MCP server stays in the folder where it started, so it follows the hooks within that project."""
    served = host_sessions.load(session_id).workspace
    if served and os.path.isdir(served):
        nearest = paths.find_workspace(folder)
        if served == nearest or Identity(served).project_id == Identity(nearest).project_id:
            return served
    return workspace_of(folder, session_id)


def home_of(session: host_sessions.Session) -> str | None:
    """None if that workspace is no longer there."""
    home = session.home
    return home if home and os.path.isdir(home) and Identity(home).workspace_id == session.home_id else None


def substitute_for(top: str) -> str:
    """The workspace of a worktree whose checkout brought a `.mailbox/`. No branch can guess its name."""
    made = _birth(paths.git_folder(top))
    return os.path.join(top, _SUBSTITUTE + digest(str(made), str(_status(top, "st_ino")))[:12])


class Identity:
    """One workspace's ids and default name. Only `store` writes into it or its repository."""

    is_person = False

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
    def origin(self) -> str | None:
        """What the project has in common with its clones."""
        return self._repository and git_config.origin_of(self._repository)

    @cached_property
    def project_state(self) -> str:
        """The folder for what the whole project must keep. A sandboxed shell can only read it."""
        if self._repository:
            return os.path.join(self._repository, _IN_GIT)
        return os.path.join(self.workspace, paths.MAILBOX, "state")

    @cached_property
    def counterparts(self) -> list[str]:
        """The folders whose settings it takes, the nearest first, if it is in a worktree or a submodule."""
        found = paths.counterparts(self.workspace)
        if not (self._top and self._repository):
            return found
        if outer := paths.superproject(self._top):
            found += [outer, *Identity(outer).counterparts]
        main, name = os.path.split(self._repository)
        if name != ".git":  # Git does not note whose separate folder this is, but we do.
            noted = state_files.load(_label_in(self._repository, ".")).get("path")
            is_true = isinstance(noted, str) and paths.git_folder(noted) == self._repository
            main = str(noted) if is_true else self._repository
        is_main = paths.git_folder(self._top) == self._repository
        return list(dict.fromkeys(found if is_main else [*found, main]))

    @property
    def is_main_checkout(self) -> bool:
        return paths.git_folder(self.workspace) == self._repository

    @property
    def is_stored(self) -> bool:
        return self._of_workspace.is_stored

    def name_of_session(self, session_id: str) -> str | None:
        """The name that it has taken, or has brought from a home that is gone."""
        if name := host_sessions.bound_name(self.workspace, session_id):
            return name
        session = host_sessions.load(session_id)
        if session.home_id == self.workspace_id:
            name = session.name
        elif session.project_id == self.project_id and not home_of(session):
            name = session.name or session.agent
        return name if is_name(name) else None

    @property
    def folder_name(self) -> str:
        above, name = os.path.split(self.workspace)
        is_substitute = name.startswith(_SUBSTITUTE) and self.workspace == substitute_for(above)
        return os.path.basename(above) if is_substitute else name

    @property
    def kept_name(self) -> str | None:
        """Its default name, once that has been claimed in an exchange."""
        name = self._of_workspace.stored.get("name")
        return name if is_name(name) else None

    def free_name(self, wanted: str, is_taken: Callable[[str], bool]) -> str:
        """The ending comes from the id, so that a sandbox, which can store nothing, finds the same one."""
        names = [wanted, *(f"{wanted[:100].strip()}-{self.workspace_id[:size]}" for size in (4, 8, 16))]
        return next((name for name in names if not is_taken(name)), names[-1])

    def store(self, name: str | None = None) -> None:
        self._of_workspace.store(**({"name": name} if name else {}))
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
        git = self._top and paths.git_folder(self._top)
        if not (self._top and git) or _is_of_another(git, self._top):
            return _Label(self.workspace, [inside], self.machine_id, None)
        in_git = _label_in(git, os.path.relpath(self.workspace, self._top))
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
        self.id: str = self.stored.get("id") or digest(ascii([self._facts, _birth(git)]))[:16]

    @property
    def is_stored(self) -> bool:
        return bool(self.stored) and self.stored in self._found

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
            if self._found[number] != self.stored and _may_write(file):
                state_files.save(file, self.stored)
                self._found[number] = self.stored


def _may_write(file: str) -> bool:
    """No `.mailbox/` is made for it, and no link that a checkout brought is followed."""
    state = os.path.dirname(file)
    mailbox = os.path.dirname(state)
    if os.path.basename(mailbox) != paths.MAILBOX:
        return True
    return os.path.isdir(mailbox) and not os.path.islink(state)


def _is_of_another(git: str, top: str) -> bool:
    """A copy of a worktree still names the git folder of the original."""
    owner = paths.work_tree_of(git)
    return owner is not None and owner != top and paths.git_folder(owner) == git


def _label_in(git: str, from_top: str) -> str:
    return os.path.join(git, _IN_GIT, "workspaces", f"{safe_name(from_top)}.json")


def _birth(git: str | None) -> list[int] | None:
    """Inodes are used again. Git writes one of these files when it makes its folder, and never again."""
    names = ("commondir", "description")
    return [_status(os.path.join(git, name), "st_mtime_ns") for name in names] if git else None


def _status(path: str, field: str) -> int:
    with files.if_accessible():
        return int(getattr(os.stat(path), field))
    return 0
