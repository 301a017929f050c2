"""Running a command in a process forked by `server.py`."""

import atexit
import functools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Command(NamedTuple):
    folder: Path
    argv: list
    entry: str = "ainbox.__main__"
    """The module whose `main` runs."""
    constants: dict = {}  # noqa: RUF012
    """Values for module constants, by full name: a few messages can then take the path of many."""


class Run(NamedTuple):
    status: int
    out: str
    err: str
    steps: list
    """Without a fault all of them; with one, the step that it struck, if there were that many."""
    fault: str | None = None


def mailbox(one, *arguments, **options):
    return Command(one.folder, ["mailbox", *one.naming, *arguments], **options)


class Server:
    def __init__(self, *wrapper):
        self._process = subprocess.Popen(
            [*map(str, wrapper), sys.executable, "-m", f"{__package__}.server"],
            cwd=Path(__file__).resolve().parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, command, *, watch=None, stdin=os.devnull, limits=None):
        """In this process's environment. `watch` holds the arguments of `Steps`, and `stdin` is a path."""
        request = {
            **command._asdict(),
            "argv": list(map(str, command.argv)),
            "env": dict(os.environ),
            "watch": watch,
            "stdin": stdin,
            "limits": limits or {},
        }
        print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
        return Run(**json.loads(self._process.stdout.readline()))

    def close(self):
        self._process.communicate()


@functools.cache
def _shared_server():
    server = Server()
    atexit.register(server.close)
    return server


def run(command, **options):
    try:
        return _shared_server().run(command, **options)
    except BaseException:
        _shared_server.cache_clear()  # Its answer may yet come, and be taken for the next test's.
        raise
