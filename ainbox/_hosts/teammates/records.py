"""What this machine knows of each teammate: its record, its log, and its locks.

They lie outside `~/.mailbox`, which containers may share, and outside any folder that a sandbox can write.
While a supervisor runs, it alone writes the record. Otherwise whoever holds `controlling` does.
"""

from __future__ import annotations

import json
import os
import shlex
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from ainbox._core.errors import BusyError, ConflictError, NotFoundError
from ainbox._core.message.names import normal_name, safe_name
from ainbox._core.system import clock, files, installation, locks, machine, processes, state_files
from ainbox._core.system.text import clip

State = Literal["starting", "working", "idle", "open", "limit", "failed", "killed", "stopped"]
"""`open` is never stored, and `killed` only by the guard."""
KILLED = "its supervising process was killed"
RUNNING = ("starting", "working", "idle")
NEEDING_PERSON = ("limit", "failed", "killed")
STARTING_SECONDS = 60
_RECORD = "teammate.json"


@dataclass(kw_only=True)
class Teammate:
    name: str
    host: str
    project: str
    project_id: str
    folder: str
    """Where its host runs."""
    branch: str = ""
    """Empty with `--here`."""
    base: str = ""
    """The commit at which its branch began."""
    workspace: str = ""
    exchange: str = ""
    model: str = ""
    starter: str = ""
    tag: str = field(default_factory=lambda: os.urandom(12).hex())
    """All of its processes have it in their environment."""
    supervisor: processes.Mark | None = None
    session: str = ""
    state: State = "stopped"
    since: float = 0
    why: str = ""
    """What went wrong last. It may quote its host or its model."""
    remedy: str = ""
    last_words: str = ""
    turns: int = 0
    """Like `seconds`, since it was last started."""
    seconds: float = 0
    tokens: int | None = None
    cost: float | None = None

    def path(self, name: str = "") -> str:
        return os.path.join(records_folder(), f"{self.project_id}-{safe_name(self.name)}", name)

    def save(self) -> None:
        state_files.update(self.path(_RECORD), **asdict(self))

    def reloaded(self) -> Teammate:
        return load(self.path()) or self

    def enter(self, state: State, why: str = "", remedy: str = "") -> None:
        self.state, self.since, self.why, self.remedy = state, time.time(), why, remedy
        self.save()

    def log(self, kind: str, text: str) -> None:
        entry = {"at": clock.format_time(clock.now()), "kind": kind, "text": text}
        with suppress(OSError), open(self.path("log.jsonl"), "a", encoding="ascii") as stream:
            stream.write(json.dumps(entry) + "\n")

    def read_log(self) -> list[dict[str, Any]]:
        entries = []
        for line in (files.read_bytes(self.path("log.jsonl")) or b"").splitlines():
            with suppress(ValueError):  # A killed supervisor may have left half a line.
                entries.append(json.loads(line))
        return entries

    def supervising(self, patience: float = locks.PATIENCE_SECONDS) -> AbstractContextManager[None]:
        return locks.locked(self.path("supervisor.lock"), patience=patience)

    def writing_session(self, patience: float) -> AbstractContextManager[None]:
        """Held for a turn, and while the person has the session open."""
        return locks.locked(self.path("session.lock"), patience=patience)

    @property
    def is_supervised(self) -> bool:
        """The lock decides, since only Linux tells a process from a later one with the same id."""
        has_ended = processes.condition(self.supervisor) == "ended"
        return not has_ended and _is_held(self.supervising, if_unknown=self.state in RUNNING)

    def note_terminal(self, process: processes.Mark | None) -> None:
        state_files.save(self.path("terminal.json"), {"process": process})

    @property
    def is_open(self) -> bool:
        process = state_files.load(self.path("terminal.json")).get("process")
        if not process or (condition := processes.condition(process)) == "ended":
            return False
        # The host may have outlived the command that held the lock.
        return bool(condition) or _is_held(self.writing_session, if_unknown=True)

    @property
    def is_running(self) -> bool:
        return (self.state == "starting" and clock.age(self.since) < STARTING_SECONDS) or self.is_supervised

    def as_seen(self) -> Teammate:
        """With the state that it is really in. Do not save the result."""
        is_running, seen = self.is_running, self.reloaded()
        if seen.is_open:
            seen.state, seen.why, seen.remedy = "open", "", ""
        elif seen.state in RUNNING and not is_running and seen.since == self.since:
            seen.state, seen.why, seen.remedy = "killed", KILLED, ""
        return seen

    def supervisor_command(self) -> list[str]:
        return [*installation.own_command(), "teammate", "supervise", self.path()]

    def command(self, verb: str) -> str:
        return f"mailbox teammate {verb} --name {shlex.quote(self.name)}"

    @property
    def next_step(self) -> str:
        going_on = f"`{self.command('start')}` lets it go on." if self.state in NEEDING_PERSON else ""
        return f"{self.remedy} {going_on}".strip()


def _is_held(lock: Callable[[float], AbstractContextManager[None]], *, if_unknown: bool) -> bool:
    """Its patience outlasts another process that only looks."""
    try:
        with lock(0.05):
            return False
    except BusyError:
        return True
    except OSError:  # A sandbox lets us read the record, and no more.
        return if_unknown


def records_folder() -> str:
    return os.path.join(os.path.dirname(machine.id_path()), "teammates")


def controlling() -> AbstractContextManager[None]:
    """One lock for every start and stop, so that racing ones respect names and the limit."""
    return locks.locked(os.path.join(records_folder(), "control.lock"), patience=2 * STARTING_SECONDS)


def load(folder: str) -> Teammate | None:
    stored = state_files.load(os.path.join(folder, _RECORD))
    try:
        return Teammate(**{one.name: stored[one.name] for one in fields(Teammate) if one.name in stored})
    except TypeError:
        return None


def stored() -> list[Teammate]:
    folder = records_folder()
    found = (load(os.path.join(folder, name)) for name in files.list_folder(folder))
    return sorted(filter(None, found), key=lambda one: (one.name, one.project))


def listed() -> list[Teammate]:
    """All of this machine, for showing."""
    return [one.as_seen() for one in stored()]


def named(typed: str, project_id: str) -> Teammate:
    """That of this project, or else the only one of that name."""
    namesakes = [one for one in stored() if one.name == normal_name(typed)]
    found = [one for one in namesakes if one.project_id == project_id] or namesakes
    if not found:
        raise NotFoundError(f"There is no teammate {clip(typed)!r}", "`mailbox teammate list` shows them.")
    if len(found) > 1:
        raise ConflictError(f"Several projects have a teammate {typed!r}", "Run this in its project.")
    return found[0]
