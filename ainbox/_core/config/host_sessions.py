"""A host session is one conversation in an agent's host, such as Claude Code. It may have a name of its own.

The name is kept in the workspace, which a sandboxed shell can write. What hooks know of the session is kept
in the home folder, where it can be found from the id alone.
"""

from __future__ import annotations

import os

from ainbox._core.message.names import name_fault, safe_name
from ainbox._core.system import processes, state_files

from . import paths

ID_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID", "CODEX_THREAD_ID")
"""What hosts set for the commands that their agents run."""
SIGN_VARIABLES = ("GEMINI_CLI",)
"""What hosts without a session id set. Their session is found through the command's parent processes."""


def current() -> str | None:
    """A host started by another host has both variables. The session that started later is the inner one."""
    ids = [value for name in ID_VARIABLES if (value := os.environ.get(name, "").strip())]
    if any(map(os.environ.get, SIGN_VARIABLES)) and (found := _of_an_ancestor()):
        ids.append(found)
    return max(ids, key=_started) if len(ids) > 1 else next(iter(ids), None)


def is_inside_one() -> bool:
    """Whether an agent's host runs this command, even if no hook has run for its session."""
    return any(os.environ.get(name, "").strip() for name in (*ID_VARIABLES, *SIGN_VARIABLES))


def records_folder() -> str:
    return os.path.join(paths.global_folder(), "state", "sessions")


def record_path(session_id: str) -> str:
    return os.path.join(records_folder(), f"{safe_name(session_id)}.json")


def folder_of(session_id: str) -> str | None:
    """Where the session was started, if a hook has run for it."""
    folder = state_files.load(record_path(session_id)).get("folder")
    return folder if isinstance(folder, str) else None


def latest_id(session_id: str) -> str:
    """Clearing a conversation gives it a new id, of which its MCP server is never told."""
    passed = set()
    while session_id not in passed:
        passed.add(session_id)
        successor = state_files.load(record_path(session_id)).get("continued_as")
        session_id = successor if isinstance(successor, str) else session_id
    return session_id


def binding_path(workspace: str, session_id: str) -> str:
    return os.path.join(workspace, paths.MAILBOX, "state", "names", f"{safe_name(session_id)}.json")


def bound_name(workspace: str, session_id: str) -> str | None:
    name = state_files.load(binding_path(workspace, session_id)).get("name")
    return name if isinstance(name, str) and not name_fault(name) else None


def bind(workspace: str, session_id: str, name: str | None) -> None:
    state_files.update(binding_path(workspace, session_id), name=name)


def note_process(pid: int, session_id: str) -> None:
    state_files.update(_process_path(pid), session=session_id, process=processes.mark(pid))


def _process_path(pid: int) -> str:
    return os.path.join(records_folder(), f"{pid}.process")


def _of_an_ancestor() -> str | None:
    for pid in processes.ancestors():
        record = state_files.load(_process_path(pid))
        if isinstance(record.get("session"), str) and processes.condition(record.get("process")) == "running":
            return str(record["session"])
    return None


def _started(session_id: str) -> float:
    started = state_files.load(record_path(session_id)).get("started")
    return started if isinstance(started, int | float) else 0
