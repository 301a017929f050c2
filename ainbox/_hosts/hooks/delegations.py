"""Counting the subagents of a host that passes off their hooks as the parent's.

While one runs, a notice would reach it and not the parent, so none is announced.
"""

from __future__ import annotations

from ainbox._core.system import state_files
from ainbox._hosts.adapters.host import Call


def count(call: Call, memory_path: str) -> int:
    """How many run after this call. One that is refused or interrupted is forgotten with the turn."""
    before = state_files.load(memory_path).get("delegations")
    before = before if isinstance(before, int) else 0
    if call.moment == "subagent_start":
        running = before + 1
    else:
        running = max(before - call.is_delegation, 0) if call.moment == "after_tool" else 0
    if running != before:
        state_files.update(memory_path, delegations=running)
    return running
