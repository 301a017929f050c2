"""Subagents. No host tells us their names, so each goes by the one that it passes as `--as`."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress

from ainbox._api import Mailbox, context_of
from ainbox._core.errors import MailboxError
from ainbox._core.exchange.presence import latest_places
from ainbox._core.message.names import DEAD_LETTERS, name_fault, normal_name
from ainbox._core.system import state_files
from ainbox._hosts.adapters.host import Call

FLAG = "--as"
NAME_MARKERS = (FLAG, '"as"')
"""What a hook's input holds if a command, or a call to our MCP server, gives a name."""
_USE = rf"""mailbox\b[^;&|\n]*?\s{FLAG}(?:=|\s+)("[^"\n]+"|'[^'\n]+'|[^\s;&|)]+)"""
_LONGEST_COMMAND = 20_000


def name_used_in(call: Call, parent: Mailbox) -> str | None:
    """The name that this call acts as, if it is one in a run, or one whose mail comes to this workspace."""
    command = call.command
    typed = [normal_name(call.acts_as)] if call.acts_as else []
    for word in re.findall(_USE, command[:_LONGEST_COMMAND]):
        with suppress(ValueError):
            typed += map(normal_name, shlex.split(word))
    candidates = (name for name in typed if name not in (parent.agent, DEAD_LETTERS) and not name_fault(name))
    return next((name for name in candidates if "--run" in command or gets_mail_here(name, parent)), None)


def gets_mail_here(name: str, parent: Mailbox) -> bool:
    """Whether it was last seen in this workspace. Pulling for any other name would take someone's mail."""
    with suppress(MailboxError, OSError):
        place = latest_places(context_of(parent)).get(name)
        return place is not None and place.workspace == parent.workspace
    return False


def count_running(call: Call, memory_path: str) -> int:
    """How many subagents run after this call, in a host that reports their hooks as the parent's.

    While one runs, a notice would reach it instead of the parent, so none is announced. The count starts
    from zero with each turn, since no hook reports a subagent that was refused or interrupted.
    """
    before = state_files.load(memory_path).get("delegations")
    before = before if isinstance(before, int) else 0
    if call.moment == "subagent_start":
        running = before + 1
    else:
        running = max(before - call.is_delegation, 0) if call.moment == "after_tool" else 0
    if running != before:
        state_files.update(memory_path, delegations=running)
    return running
