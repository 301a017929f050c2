"""The start of `mailbox hook`: the time limit, then the shortcut of `idle.py`, or else the full run."""

import _thread
import os
import time

from . import idle

# Hosts kill a hook after 15 seconds, and Codex the one at a session's end after 3.
LIMIT_SECONDS = 12.0
_CODEX_END_SHARE = 0.2


def _end_in_time(host: str, event: str) -> None:
    """Ends the process, whatever it waits for: its input, a lock, a mount or a plugin."""
    seconds = LIMIT_SECONDS * (_CODEX_END_SHARE if (host, event) == ("codex", "SessionEnd") else 1)

    def note() -> None:
        from . import failures

        failures.note(host, event, f"It was not done after {seconds:g} s. Look for a slow disk or plugin.")
        os._exit(0)

    time.sleep(seconds)
    _thread.start_new_thread(note, ())  # The home folder may be what hangs.
    time.sleep(seconds / 10)
    os._exit(0)


def main(host: str, event: str) -> None:
    """Ends the process, always with status 0: to a host, any other may mean "block this tool"."""
    try:
        _thread.start_new_thread(_end_in_time, (host, event))
        data = idle.read_input()
        if not idle.is_switched_off() and not idle.has_nothing_to_do(host, event, data):
            from .run import answer

            answer(host, event, data)
    finally:
        os._exit(0)  # Neither a slow exchange nor the interpreter's clean-up is waited for.
