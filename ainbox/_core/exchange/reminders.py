"""Reminders: a feature asks to be called at the agent's first activity after a given time."""

from __future__ import annotations

import os
import time

from ainbox._core.context import Context
from ainbox._core.message.names import safe_name
from ainbox._core.system import files, state_files

_LONG_AGO = 1.0


def path_of(context: Context) -> str:
    return os.path.join(context.workspace.state, "reminders", f"{safe_name(context.agent)}.json")


def due(context: Context) -> float | None:
    """A reminder that was set while the clock was ahead is due at once."""
    stored = state_files.load(path_of(context))
    moment, made = stored.get("due"), stored.get("made")
    if isinstance(made, int | float) and made > time.time():
        return _LONG_AGO
    return moment if isinstance(moment, int | float) else None


def set_for(context: Context, moment: float) -> None:
    """Only the earliest time is kept, and every feature is called then."""
    if (earlier := due(context)) is None or moment < earlier:
        context.workspace.create()
        state_files.update(path_of(context), due=moment, made=time.time())


def deliver_if_due(context: Context) -> None:
    with context.ignoring_errors():
        if (moment := due(context)) is not None and moment <= time.time():
            # The file changes after this, so a reminder that fails stays due.
            again = context.remind()
            if again is not None:
                state_files.update(path_of(context), due=again, made=time.time())
            elif due(context) == moment:
                files.remove(path_of(context))
