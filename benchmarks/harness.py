"""Timing real processes side by side."""

from __future__ import annotations

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .stock import Stock

ROUNDS = 21
START_UP_ROUNDS = 51
COMMAND_BUDGET = 1.6
"""For a common command, against a Python that only imports click and pluggy."""
MAILBOX = str(Path(sys.executable).with_name("mailbox"))
Timer = Callable[[], float]

# A child's peak memory starts at its parent's, so a small parent does the asking.
_WEIGHING = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss}", end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""
_REMOVING_THREADS = 32


class Ratio(NamedTuple):
    """Two timers to compare. Nothing runs before `median`, so a row that is not asked for costs nothing."""

    measured: Timer
    against: Timer
    rounds: int = ROUNDS

    def median(self, rounds: int | None = None) -> float:
        """Of runs taken in pairs, so that a change in the machine's load hits both alike."""
        for _ in range(2):
            self.measured()
            self.against()
        # In strict turns, even two equal commands can differ by a tenth.
        coin = random.Random(0)

        def of_one_pair() -> float:
            if coin.randrange(2):
                return self.measured() / self.against()
            baseline = self.against()
            return self.measured() / baseline

        return statistics.median(of_one_pair() for _ in range(rounds or self.rounds))


class Figure(NamedTuple):
    what: str
    value: float | Ratio
    target: float | None
    unit: str = "x"


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str


class Place:
    """A workspace named `me`, with a home folder and an exchange of its own."""

    def __init__(self, root: Path) -> None:
        self.workspace = root / "me"
        self.mailbox = self.workspace / ".mailbox"
        self.shared = root / "home" / ".mailbox"
        self.workspace.mkdir(parents=True)
        self.shared.mkdir(parents=True)
        # Nothing else: `doctor` and `uninstall` would find the user's hosts by their variables.
        self.environment = {
            "PATH": os.pathsep.join([os.path.dirname(MAILBOX), os.defpath]),
            "LANG": "C.UTF-8",
        }
        self.environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(root / "home"))

    def run(self, *command: str, stdin: bytes = b"", status: int = 0) -> str:
        done = subprocess.run(
            command, cwd=self.workspace, env=self.environment, input=stdin, capture_output=True, check=False
        )
        if done.returncode != status:
            line = " ".join(command).replace(_WEIGHING, "...")
            sys.exit(f"{line} failed: {(done.stderr + done.stdout).decode()}")
        return done.stdout.decode()

    def timer(self, *command: str, before: Callable[[], object] = lambda: None, stdin: bytes = b"") -> Timer:
        def timed() -> float:
            before()
            start = time.perf_counter()
            self.run(*command, stdin=stdin)
            return time.perf_counter() - start

        return timed

    def cost(self, *command: str, stdin: bytes = b"", status: int = 0) -> Cost:
        printed = self.run(sys.executable, "-IS", "-c", _WEIGHING, *command, stdin=stdin, status=status)
        output, _, last = printed.rpartition("\n")
        seconds, peak = map(float, last.split())
        return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), output)

    def hook_input(self, **more: object) -> bytes:
        """What a host hands to a hook on stdin."""
        call = {"session_id": "bench", "cwd": str(self.workspace), "tool_response": {"stdout": "x" * 5000}}
        return json.dumps(call | more).encode()


class Bench:
    def __init__(self, root: Path, stock: Stock, rounds: int | None) -> None:
        self._root = root
        self.stock = stock
        self.rounds = rounds
        """If set, it replaces each figure's own number of rounds."""

    def unused_place(self, name: str) -> Place:
        return Place(self._root / name)

    def place(self, name: str) -> Place:
        place = self.unused_place(name)
        place.run(MAILBOX, "init")
        return place


def remove_tree(root: Path) -> None:
    """A disk that is told of each freed block takes milliseconds for a file, but serves many at once."""

    def each(remove: Callable[[str], None], paths: list[str]) -> None:
        for path in paths:
            with suppress(OSError):
                remove(path)

    found = list(os.walk(root, topdown=False))
    files = [os.path.join(folder, name) for folder, _, names in found for name in names]
    leaves = [folder for folder, below, _ in found if not below]
    with ThreadPoolExecutor(_REMOVING_THREADS) as threads:
        for remove, paths in ((os.unlink, files), (os.rmdir, leaves)):
            shares = [paths[first::_REMOVING_THREADS] for first in range(_REMOVING_THREADS)]
            list(threads.map(partial(each, remove), shares))
    shutil.rmtree(root, ignore_errors=True)
