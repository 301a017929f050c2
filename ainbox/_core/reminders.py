"""A feature's wish to be called when an agent is next active after some time. One small file, if any."""

from __future__ import annotations

import os
import time

from ainbox._core.message.names import safe_name

from .context import Session
from .system import files, state_files

_LONG_AGO = 1.0


def path_of(session: Session) -> str:
    return os.path.join(session.workspace.state, "reminders", f"{safe_name(session.agent)}.json")


def due(session: Session) -> float | None:
    """A wish that was made with the clock ahead is due at once."""
    wish = state_files.load(path_of(session))
    moment, made = wish.get("due"), wish.get("made")
    if isinstance(made, int | float) and made > time.time():
        return _LONG_AGO
    return moment if isinstance(moment, int | float) else None


def set_for(session: Session, moment: float) -> None:
    """The earliest wish counts, and every feature is called then."""
    if (earlier := due(session)) is None or moment < earlier:
        session.workspace.create()
        state_files.update(path_of(session), due=moment, made=time.time())


def deliver_if_due(session: Session) -> None:
    if (moment := due(session)) is not None and moment <= time.time():
        with session.aside():
            # Last, so that it stays due where the exchange cannot be written.
            again = session.remind()
            if again is not None:
                state_files.update(path_of(session), due=again, made=time.time())
            elif due(session) == moment:
                files.remove(path_of(session))
