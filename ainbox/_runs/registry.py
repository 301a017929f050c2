"""The databases that this user has named in a command, by agent. Hooks look into no others.

The list lies in the home folder. A sandboxed shell cannot write there, and falls back on the project's or
the workspace's `.mailbox/`. A cloned repository can bring files in those places, so an entry counts only
if its `seal` holds the inode numbers that its folder and the database have on this machine.
"""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ainbox._core.config import paths
from ainbox._core.context import Context
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import ids
from ainbox._core.message.names import safe_name
from ainbox._core.system import files

_LONGEST_ENTRY = 64 * 1024
_SESSIONS = "by.session"  # No agent's folder has a dot.

Names = dict[str, str]
"""For some of a database's runs, the name that a host session has there."""


def remember(workspace: str, database: str, agent: str) -> bool:
    """Returns whether it could be written anywhere."""
    return _add_entry(workspace, safe_name(agent), ids.digest(database), {"database": database})


def remember_name(workspace: str, host_session: str, database: str, run: str, agent: str) -> None:
    """The first name stays: later ones are those of subagents, which share the session's id."""
    subfolder = _session_folder(host_session)
    if run not in _names(workspace, subfolder).get(database, {}):
        _add_entry(
            workspace,
            subfolder,
            ids.digest(database, run),
            {"database": database, "run": run, "agent": agent},
        )


def databases(workspace: str, agent: str | None) -> list[str]:
    """Those that still exist. Without an agent, everyone's."""
    if agent is None:
        subfolders = {name for root, _ in _roots(workspace) for name in _list(root)} - {_SESSIONS}
    else:
        subfolders = {safe_name(agent)}
    return sorted({entry["database"] for subfolder in subfolders for entry in _entries(workspace, subfolder)})


def was_used(database: str) -> bool:
    """By the list in the home folder, which outlasts `git clean`."""
    root, name = _home_root(), _entry_name(ids.digest(database))
    return any(os.path.exists(os.path.join(root, subfolder, name)) for subfolder in _list(root))


def watched(context: Context) -> dict[str, Names]:
    """The databases in which something may await this agent, under its mail name or another."""
    workspace = context.workspace.path
    found: dict[str, Names] = {database: {} for database in databases(workspace, context.agent)}
    for subfolder in _session_folders(context):
        found |= _names(workspace, subfolder)
    return found


def folders(context: Context) -> list[str]:
    """Where an addition to `watched` would be entered."""
    subfolders = [safe_name(context.agent), *_session_folders(context)]
    return [
        os.path.join(root, subfolder)
        for root, _ in _roots(context.workspace.path)
        for subfolder in subfolders
    ]


def _session_folder(host_session: str) -> str:
    return os.path.join(_SESSIONS, safe_name(host_session))


def _session_folders(context: Context) -> list[str]:
    host_session = context.settings.host_session
    return [_session_folder(host_session)] if host_session and not context.settings.is_name_given else []


def _names(workspace: str, subfolder: str) -> dict[str, Names]:
    found: dict[str, Names] = {}
    for entry in _entries(workspace, subfolder):
        if isinstance(run := entry.get("run"), str) and isinstance(agent := entry.get("agent"), str):
            found.setdefault(entry["database"], {}).setdefault(run, agent)
    return found


def _add_entry(workspace: str, subfolder: str, digest: str, entry: dict[str, str]) -> bool:
    for root, owner in _roots(workspace):
        folder = os.path.join(root, subfolder)
        path = os.path.join(folder, _entry_name(digest))
        if entry.items() <= _read(path, check_inodes=owner is not None).items():
            return True
        with suppress(OSError):
            if owner and not owner.exists():
                owner.create()
            files.make_folder(folder)
            seal = {"seal": _inodes(folder, entry["database"])} if owner else {}
            files.replace(path, json.dumps({**entry, **seal}).encode())
            return True
    return False


def _entries(workspace: str, subfolder: str) -> Iterator[dict[str, Any]]:
    for root, owner in _roots(workspace):
        for name in sorted(_list(os.path.join(root, subfolder))):
            if name.endswith(".json"):
                entry = _read(os.path.join(root, subfolder, name), check_inodes=owner is not None)
                if entry and _is_file(entry["database"]):
                    yield entry


def _entry_name(digest: str) -> str:
    return f"{digest[:32]}.json"


def _home_root() -> str:
    return os.path.join(paths.global_folder(), "state", "runs")


def _roots(workspace: str) -> Iterator[tuple[str, Workspace | None]]:
    yield _home_root(), None
    for folder in dict.fromkeys([paths.project_of(workspace), workspace]):
        owner = Workspace(folder)
        yield os.path.join(owner.state, "runs"), owner


def _inodes(folder: str, database: str) -> list[int]:
    return [os.lstat(folder).st_ino, os.lstat(database).st_ino]


def _list(folder: str) -> list[str]:
    with files.if_accessible():
        return os.listdir(folder)
    return []


def _is_file(path: str) -> bool:
    with files.if_accessible(), suppress(ValueError):
        return stat.S_ISREG(os.stat(path).st_mode)
    return False


def _read(path: str, *, check_inodes: bool) -> dict[str, Any]:
    with files.if_accessible(), suppress(ValueError, TypeError, KeyError, RecursionError):
        with files.open_regular(path) as stream:
            entry: dict[str, Any] = json.loads(stream.read(_LONGEST_ENTRY))
        database = entry["database"]
        if isinstance(database, str) and (
            not check_inodes or entry["seal"] == _inodes(os.path.dirname(path), database)
        ):
            return entry
    return {}
