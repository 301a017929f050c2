"""One turn of a teammate: what its host is asked for, and what the host's output says of it.

The adapters use these types only in annotations, so that no hook imports them.
"""

from __future__ import annotations

import json
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ainbox._core.errors import MailboxError
from ainbox._core.notices import quoted
from ainbox._core.system import files
from ainbox._hosts import rule_files

from .host import Host

Failure = Literal["login", "rate_limit", "untrusted", "error"]

_LOOSE_LINES = 8
_COLOUR = r"\x1b\[[\d;]*m"


@dataclass(frozen=True, kw_only=True)
class Turn:
    """The prompt is no part of it. That goes to standard input, where it cannot be read as a flag."""

    folder: str = field(default_factory=os.getcwd)
    """Where the host will run."""
    project: str = ""
    """The main checkout, which has settings that are not committed."""
    own_folder: str = ""
    """For files that the host is given. No sandbox can write there."""
    session: str = ""
    """The one to resume, as an earlier `Report` gave it. Empty for the first turn."""
    new_session: str = field(default_factory=lambda: str(uuid.uuid4()))
    """The id for a first turn, in a host that lets us choose."""
    model: str = ""
    extra: Sequence[str] = ()
    """The user's own arguments for this host. Hosts forget them, so every turn has them."""

    @property
    def session_argument(self) -> str:
        """As most hosts spell it."""
        return f"--resume={self.session}" if self.session else f"--session-id={self.new_session}"

    @property
    def chosen_arguments(self) -> list[str]:
        return [*self.extra, *([f"--model={self.model}"] if self.model else [])]

    def project_files(self, pattern: str, start: str = "") -> Iterator[Path]:
        """Those in `start` or the folder, and above it as far as the top of its repository."""
        first, home = Path(start or self.folder).resolve(), Path(files.home()).resolve()
        for folder in (first, *first.parents):
            if folder != home:
                yield from sorted(folder.glob(pattern))
            if folder == home or (folder / ".git").exists():
                return

    def forbid(self, pattern: str, *keys: str, but: Sequence[str] = ()) -> None:
        """For a host that cannot be told to ignore a project's settings. Without `keys`, any such file.

        A key such as `tools` stands for all below it. `but` names those below it that are harmless.
        """
        for path in self.project_files(pattern):
            if not keys:
                raise self._too_wide(path, "")
            try:
                found = list(_keys_in(rule_files.value_in(str(path), ())))
            except (MailboxError, OSError, RecursionError):
                raise self._too_wide(path, "what cannot be read as JSON") from None
            for key in found:
                if _is_below(key, keys) and not _is_below(key, but):
                    raise self._too_wide(path, quoted(key, 100))

    def forbid_text(self, pattern: str, expression: str) -> None:
        """The same for files that are not JSON, and in which a regular expression is found."""
        for path in filter(Path.is_file, self.project_files(pattern)):
            content = path.read_text("utf-8-sig", "replace")
            if found := re.search(expression, content):
                line = content.count("\n", 0, found.start()) + 1
                raise self._too_wide(path, f"line {line}")

    def _too_wide(self, path: Path, part: str) -> MailboxError:
        """The path is relative, since a refused start removes the new worktree."""
        return MailboxError(
            f"{os.path.relpath(path, os.path.realpath(self.folder))} could give a teammate permissions "
            f"that you have not set{part and f', through {part}'}",
            "Move that to your own settings of the host, and commit the change. Or use `--host claude`, "
            "which takes no permissions from a project.",
        )


def _keys_in(settings: dict[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if value and isinstance(value, dict):
            yield from (f"{key}.{below}" for below in _keys_in(value))
        elif value != {}:
            yield key


def _is_below(key: str, parents: Sequence[str]) -> bool:
    return any(f"{key}.".startswith(f"{parent}.") for parent in parents)


@dataclass
class Report:
    """Give it each line of the host's output and error output, and then call `end`."""

    host: Host
    turn: Turn
    session: str = ""
    """Set as soon as the session can be resumed. Store it at once, since the turn may be stopped."""
    last_words: str = ""
    tokens: int | None = None
    """Read and written, cached ones included. None if the host has not said."""
    cost: float | None = None
    """In US dollars."""
    is_total: bool = False
    """Whether those two count the whole session, and not just this turn."""
    refused: list[str] = field(default_factory=list)
    """The commands and tools that lacked a permission."""
    failure: Failure | None = None
    error: str = ""
    """The host's own words for the failure."""
    tools: dict[str, str] = field(default_factory=dict)
    """For the adapter: what each call of a tool was, by its id."""
    is_speaking: bool = False
    """For the adapter: whether the last line was a piece of the model's words."""
    loose_lines: list[str] = field(default_factory=list)
    """The last lines that were not JSON."""

    def read(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict):
            self.host.read_event(self, event)
        elif line.strip():
            self.loose_lines = [*self.loose_lines, re.sub(_COLOUR, "", line).strip()][-_LOOSE_LINES:]

    def end(self, status: int) -> None:
        """With the exit status of a host that ended by itself."""
        self.host.read_usage(self)
        if status or self.failure:
            self.error = self.error or " ".join(self.loose_lines) or f"It exited with status {status}."
            if self.failure in (None, "error"):
                self.failure = self.host.failure_in(self.error)

    def spent(self, tokens: int | None, cost: float | None) -> tuple[int | None, float | None]:
        """The session's tokens and cost, given those before this turn."""
        if self.tokens is not None:
            tokens = self.tokens + (0 if self.is_total else tokens or 0)
        if self.cost is not None:
            cost = self.cost + (0 if self.is_total else cost or 0)
        return tokens, cost

    def next_step(self) -> str:
        """For the person. Empty if the turn went well, or if only the host's own words can help."""
        if self.failure == "login":
            return self.host.how_to_log_in
        if self.failure == "rate_limit":
            return f"Wait until {self.host.title} may use its model again."
        if self.failure == "untrusted":
            return f"Start `{self.host.name}` in the project once, and trust the folder when it asks."
        if self.refused:
            return (
                "`mailbox init -g --allow` lets it use the mailbox. Allow anything else in your own "
                f"settings of {self.host.title}."
            )
        return ""
