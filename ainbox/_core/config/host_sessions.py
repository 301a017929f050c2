"""A host session is one conversation in an agent's host, such as Claude Code. It may have a name of its own.

The name is kept in the workspace, which a sandboxed shell can write. What hooks know of the session is kept
in the home folder, where it can be found from the id alone.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from ainbox._core.message.names import name_fault, safe_name
from ainbox._core.system import files, processes, state_files

from . import paths

SHELL_VARIABLES = {
    "claude": ("CLAUDE_CODE_SESSION_ID", "id"),
    "copilot": ("COPILOT_AGENT_SESSION_ID", "id"),
    "codex": ("CODEX_THREAD_ID", "id"),
    "gemini": ("GEMINI_CLI", "sign"),
    "qwen": ("QWEN_CODE_SESSION_ID", "id"),
    "opencode": ("AINBOX_OPENCODE_SESSION_ID", "id"),  # It has none of its own, so our plugin sets this.
}
"""What each host sets for its agent's commands. Every command reads this, and none loads the adapters.

It holds the session's id, or is only a sign of the host. Then parent processes tell the session.
"""
ID_VARIABLES = tuple(name for name, holds in SHELL_VARIABLES.values() if holds == "id")
SIGN_VARIABLES = tuple(name for name, holds in SHELL_VARIABLES.values() if holds == "sign")
TEAMMATE_VARIABLE = "MAILBOX_TEAMMATE"
"""Set for all processes of a teammate's turn."""
ID_ARGUMENT = "_session"
"""What a host's plugin adds to each call of a tool, if one MCP server serves several sessions."""


class Session(NamedTuple):
    """What hooks have recorded of one conversation. Times are seconds since 1970."""

    id: str | None
    folder: str | None
    """Where it was started."""
    workspace: str | None
    """Where hooks last served it, as `agent`."""
    workspace_id: str | None
    agent: str | None
    home: str | None
    """The workspace that it keeps throughout the project `project_id`."""
    home_id: str | None
    project_id: str | None
    name: str | None
    """A copy of the name that is bound to it in its home, for after `git clean`."""
    visiting: str | None
    """The workspace that it is in, if hooks cannot act there."""
    is_passing: bool | None
    """Whether it started headless beside a session of its name. None until a hook has looked."""
    process: int | None
    """The host's process id, which `mark` tells from a later process with the same id."""
    mark: processes.Mark | None
    started: float | None
    seen: float | None
    prompted: float | None
    """When the user last wrote."""
    ended: str | None
    """`closed` or `cleared`."""
    continued_as: str | None
    """The id that it got when the user cleared it."""


HOME_FIELDS = ("home", "home_id", "project_id", "name")
_NOT_TEXT = {
    "is_passing": bool,
    "process": int,
    "mark": dict,
    "started": float,
    "seen": float,
    "prompted": float,
}


def load(session_id: str) -> Session:
    return load_file(record_path(session_id))


def load_file(path: str) -> Session:
    """A field that is missing or damaged is None."""
    stored = state_files.load(path)
    return Session._make(
        stored[key] if isinstance(stored.get(key), _NOT_TEXT.get(key, str)) else None
        for key in Session._fields
    )


def current() -> str | None:
    """A host started by another host has both variables. The session that started later is the inner one."""
    ids = [value for name in ID_VARIABLES if (value := os.environ.get(name, "").strip())]
    if any(map(os.environ.get, SIGN_VARIABLES)) and (found := _of_an_ancestor()):
        ids.append(found)
    return max(ids, key=lambda one: load(one).started or 0) if len(ids) > 1 else next(iter(ids), None)


def of_server() -> str | None:
    """A server's variables are those of its start, though its host may have resumed another session since."""
    started_for = current()
    session = load(latest_id(started_for)) if started_for else None
    if session and session.started and not session.ended:
        return started_for
    return _of_process(processes.caller() or os.getppid()) or started_for


def is_inside_one() -> bool:
    """Whether an agent's host runs this command, even if no hook has run for its session."""
    return any(os.environ.get(name, "").strip() for name in (*ID_VARIABLES, *SIGN_VARIABLES))


def records_folder() -> str:
    return os.path.join(paths.global_folder(), "state", "sessions")


def record_path(session_id: str) -> str:
    return os.path.join(records_folder(), f"{safe_name(session_id)}.json")


def use_path(session_id: str) -> str:
    """An empty file that says that the session has run a command or called a tool."""
    return os.path.join(records_folder(), f"{safe_name(session_id)}.used")


def note_use(session_id: str) -> None:
    if not os.path.exists(path := use_path(session_id)):
        files.replace(path, b"", durable=False)


def is_passer_by(session_id: str) -> bool:
    return bool(load(session_id).is_passing) and not os.path.exists(use_path(session_id))


def latest_id(session_id: str) -> str:
    """Clearing a conversation gives it a new id, of which its MCP server is never told."""
    passed = set()
    while session_id not in passed:
        passed.add(session_id)
        session_id = load(session_id).continued_as or session_id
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
    return next(filter(None, map(_of_process, processes.ancestors())), None)


def _of_process(pid: int) -> str | None:
    record = state_files.load(_process_path(pid))
    is_valid = (
        isinstance(record.get("session"), str) and processes.condition(record.get("process")) == "running"
    )
    return str(record["session"]) if is_valid else None
