"""Handing a teammate's session to the person's terminal. Its supervisor runs no turn meanwhile."""

from __future__ import annotations

import math
import os
import signal
import subprocess
from collections.abc import Callable

from ainbox._core.config import host_sessions
from ainbox._core.errors import ConflictError, InvalidValueError, NotFoundError
from ainbox._core.system import processes
from ainbox._plugins.manager import Plugins

from . import environment, records, supervisor
from .records import Teammate


def open_session(teammate: Teammate, plugins: Plugins, note: Callable[[str], None]) -> int:
    """Returns the host's exit status."""
    if host_sessions.is_inside_one() or not os.isatty(0):
        raise InvalidValueError("This needs the person's terminal", f"`{teammate.command('log')}` does not.")
    host = environment.host_named(plugins, teammate.host)
    program = environment.program_of(host, teammate.project)
    is_open = ConflictError(f"{teammate.name} is open in another terminal", "Close it there first.")
    if (state := teammate.as_seen().state) == "open":
        raise is_open
    if state == "working":
        note(f"Waiting for its turn to end. `{teammate.command('stop')}` ends it now.")
    with teammate.writing_session(patience=math.inf):
        with records.controlling():
            if not (teammate := teammate.reloaded()).is_running:
                environment.end_processes(teammate)  # A turn may have outlived a killed supervisor.
        if not teammate.session:
            raise NotFoundError(f"{teammate.name} has had no turn yet", "`mailbox teammate list` says why.")
        teammate.note_terminal(None)
        if supervisor.holds_session(supervisor.mailbox_of(teammate, plugins), teammate):
            raise is_open
        variables = environment.of_host(plugins, teammate)
        command = [program, *host.open_arguments(teammate.session)]
        with subprocess.Popen(command, cwd=teammate.folder, env=variables) as process:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the host's.
            teammate.note_terminal(processes.mark(process.pid))
            teammate.log("opened", "The person has opened its session.")
        teammate.note_terminal(None)
        return process.returncode
