"""Runs each `bench_NAME.py`, whose `measure(bench)` yields figures, and prints one table."""

from __future__ import annotations

import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

from .harness import Bench


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"No suite named {', '.join(sorted(unknown))}. There are: {', '.join(known)}.")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}\n")
    print("| What | Measured | Target |\n| --- | --- | --- |")
    missed = 0
    for name in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory() as folder:
            for figure in importlib.import_module(f"{__package__}.bench_{name}").measure(Bench(Path(folder))):
                print(figure.row(), flush=True)
                missed += figure.is_missed
    return 1 if missed else 0


sys.exit(main())
