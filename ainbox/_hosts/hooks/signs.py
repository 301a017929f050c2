"""What a hook tells the team of its agent: that it is working, is idle, or has ended."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ainbox._core.context import Context
from ainbox._core.exchange import activity
from ainbox._core.exchange.activity import HostState
from ainbox._core.system import processes
from ainbox._hosts.adapters.host import Call, Moment

from .gathering import Steps


def state_at(call: Call, memory: Mapping[str, Any], *, is_first_start: bool) -> HostState:
    if call.moment == "start":
        # Compaction may come in mid-turn, and Copilot starts beside its first prompt.
        goes_on = memory.get("state") == "working" and (call.is_compacted or is_first_start)
        return "working" if goes_on else "idle"
    if call.moment == "stop":
        return "ended" if call.subagent else "idle"
    return "working"


def unchanged_by(state: HostState) -> set[Moment]:
    """Never a prompt: one from the user, even in mid-turn, starts the count of wake-ups anew."""
    return {"after_tool"} if state == "working" else {"stop"}


def noting(call: Call, state: HostState) -> Steps:
    def note(context: Context) -> None:
        pid = call.process or processes.caller()
        activity.note_host(
            context, call.subagent or call.session, state, processes.mark(pid) if pid else None
        )

    return {"Activity was not recorded": note}
