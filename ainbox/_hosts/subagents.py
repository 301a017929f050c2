"""A subagent's name, which no host tells us: it is the one that the subagent passes as `--as`."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from dataclasses import replace

from .._api import Mailbox, session_of
from .._core.names import DEAD_LETTERS, name_fault, normal_name
from .._core.notices import Notice
from .._core.presence import known_agents

FLAG = "--as"
_USE = rf"""mailbox\b[^;&|\n]*?\s{FLAG}(?:=|\s+)("[^"\n]+"|'[^'\n]+'|[^\s;&|)]+)"""
_LONGEST_COMMAND = 20_000


def name_used_in(command: str, parent: Mailbox) -> str | None:
    """Only a name that was last seen in this workspace, since pulling for any other would take its mail."""
    typed: list[str] = []
    for word in re.findall(_USE, command[:_LONGEST_COMMAND]):
        with suppress(ValueError):
            typed += map(normal_name, shlex.split(word))
    candidates = [name for name in typed if name not in (parent.agent, DEAD_LETTERS) and not name_fault(name)]
    if not candidates:
        return None
    here = {agent.name for agent in known_agents(session_of(parent)) if agent.workspace == parent.workspace}
    return next((name for name in candidates if name in here), None)


def addressed(notice: Notice, name: str) -> Notice:
    """The notice with a command that a subagent can run as it stands."""
    if f" {FLAG} " in notice.command:
        return notice
    return replace(
        notice, command=notice.command.replace("mailbox", f"mailbox {FLAG} {shlex.quote(name)}", 1)
    )
