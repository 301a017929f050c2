"""Timing real processes side by side."""

from __future__ import annotations

import compileall
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import ainbox

ROUNDS = 40
MAILBOX = str(Path(sys.executable).with_name("mailbox"))
Timer = Callable[[], float]

# A child's peak memory starts at its parent's, so a small parent does the asking.
_PEAK_OF_CHILD = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Figure(NamedTuple):
    what: str
    value: float
    target: float | None
    unit: str = "x"

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.value > self.target

    def row(self) -> str:
        value = f"{self.value:.2f}x" if self.unit == "x" else f"{self.value:.0f}{self.unit}"
        target = "" if self.target is None else f"{self.target:g}{self.unit}"
        return f"| {self.what} | {value}{' (missed)' * self.is_missed} | {target} |"


class Place:
    """A workspace named `me`, with a home folder and an exchange of its own."""

    def __init__(self, root: Path) -> None:
        self.workspace = root / "me"
        self.mailbox = self.workspace / ".mailbox"
        self.shared = root / "home" / ".mailbox"
        self.workspace.mkdir(parents=True)
        self.shared.mkdir(parents=True)
        unwanted = ("MAILBOX_", "XDG_", "PYTHON")
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(unwanted)
        }
        self.environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(root / "home"))

    def run(self, *command: str) -> str:
        done = subprocess.run(
            command, cwd=self.workspace, env=self.environment, input=b"", capture_output=True, check=False
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed: {(done.stderr + done.stdout).decode()}")
        return done.stdout.decode()

    def timer(self, *command: str, before: Callable[[], object] = lambda: None) -> Timer:
        def timed() -> float:
            before()
            start = time.perf_counter()
            self.run(*command)
            return time.perf_counter() - start

        return timed

    def peak_megabytes(self, *command: str) -> float:
        peak = int(self.run(sys.executable, "-S", "-c", _PEAK_OF_CHILD, *command))
        return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


class Bench:
    def __init__(self, root: Path) -> None:
        self._root = root
        compileall.compile_dir(Path(ainbox.__file__).parent, quiet=1)

    def place(self, name: str) -> Place:
        place = Place(self._root / name)
        place.run(MAILBOX, "init")
        return place


def ratio(measured: Timer, against: Timer, rounds: int = ROUNDS) -> float:
    """The median ratio of runs taken in turns, so that a change in the machine's load hits both alike."""
    for _ in range(3):
        measured()
        against()
    return statistics.median(measured() / against() for _ in range(rounds))
