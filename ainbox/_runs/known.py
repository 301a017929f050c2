"""The databases that this user has named in a command, by agent. Nothing looks into any other unasked.

The list lies in the home folder. A sandboxed shell cannot write there, and falls back on the project's or
the workspace's `.mailbox/`. A cloned repository can bring files in those places, so an entry counts only
with its seal: numbers that the file system gave out on this machine.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from .._core import files, ids, places
from .._core.names import safe_name
from .._core.workspace import Workspace

_LONGEST_ENTRY = 64 * 1024


def remember(workspace: str, database: str, agent: str) -> bool:
    """Returns whether it could be written anywhere."""
    for root, owner in _roots(workspace):
        folder = os.path.join(root, safe_name(agent))
        path = os.path.join(folder, f"{ids.digest(database)[:32]}.json")
        if _read(path, sealed=owner is not None) == database:
            return True
        with suppress(OSError):
            if owner and not owner.exists():
                owner.create()
            files.make_folder(folder)
            entry = {"database": database, **({"seal": _seal(folder, database)} if owner else {})}
            files.replace(path, json.dumps(entry).encode())
            return True
    return False


def folders(workspace: str, agent: str) -> list[str]:
    """Where a new database of this agent's would be entered."""
    return [os.path.join(root, safe_name(agent)) for root, _ in _roots(workspace)]


def databases(workspace: str, agent: str | None) -> list[str]:
    """Those that still exist. Without an agent, everyone's."""
    found = {
        _read(os.path.join(root, name, entry), sealed=owner is not None)
        for root, owner in _roots(workspace)
        for name in (_list(root) if agent is None else [safe_name(agent)])
        for entry in _list(os.path.join(root, name))
        if entry.endswith(".json")
    }
    return sorted(path for path in found if path and os.path.isfile(path))


def _roots(workspace: str) -> Iterator[tuple[str, Workspace | None]]:
    yield os.path.join(places.global_folder(), "state", "runs"), None
    for folder in dict.fromkeys([places.project_of(workspace), workspace]):
        owner = Workspace(folder)
        yield os.path.join(owner.state, "runs"), owner


def _seal(folder: str, database: str) -> list[int]:
    return [os.lstat(folder).st_ino, os.lstat(database).st_ino]


def _list(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _read(path: str, *, sealed: bool) -> str | None:
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        with files.open_regular(path) as stream:
            entry = json.loads(stream.read(_LONGEST_ENTRY))
        database = entry["database"]
        if isinstance(database, str) and (
            not sealed or entry["seal"] == _seal(os.path.dirname(path), database)
        ):
            return database
    return None
