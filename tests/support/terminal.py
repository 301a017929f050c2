"""A host's interactive interface, on a terminal of its own."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_].*?(?:\x07|\x1b\\)|.)", re.DOTALL)
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
_TAKE_THE_TERMINAL = """
import fcntl, os, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
os.execv(sys.argv[1], sys.argv[1:])
"""


class Terminal:
    def __init__(self, command, folder, env):
        import fcntl
        import pty
        import struct
        import termios

        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 160, 0, 0))
        self.process = subprocess.Popen(
            [sys.executable, "-IS", "-c", _TAKE_THE_TERMINAL, *map(str, command)],
            cwd=folder,
            env={**env, "TERM": "xterm-256color"},
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        self._output = b""
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(self.text()[-3000:])
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._ours)

    def text(self):
        """All that has been printed, with a space for each escape sequence."""
        return _ESCAPES.sub(" ", self._output.decode(errors="replace"))

    def press(self, keys):
        os.write(self._ours, keys.encode())

    def _read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self._ours, 65536):
                self._output += chunk
                for question, answer in _ANSWERS.items():
                    os.write(self._ours, answer * chunk.count(question))
