"""Runs each `bench_NAME.py`, whose `measure(bench)` yields figures, and prints one table."""

from __future__ import annotations

import argparse
import compileall
import importlib
import sys
import tempfile
import time
import traceback
from pathlib import Path

import ainbox

from . import table
from .harness import Bench, remove_tree
from .stock import Stock

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./scripts/benchmark", description="Exits 1 if a target is missed.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--write", action="store_true", help="put these suites' rows in docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"No suite named {', '.join(sorted(unknown))}. There are: {', '.join(SUITES)}.")
    return options


def _run(name: str, bench: Bench, *, write: bool) -> int:
    """Returns how many targets were missed. A suite that breaks counts as one, and stops no other."""
    figures = []
    print(table.heading(name), flush=True)
    try:
        for figure in importlib.import_module(f"{__package__}.bench_{name}").measure(bench):
            print(table.row(figure), flush=True)
            figures.append(figure)
    except (Exception, SystemExit):
        traceback.print_exc()
        return 1
    if write and figures:
        table.write(name, figures)
    return sum(figure.is_missed for figure in figures)


def main() -> int:
    options = _options()
    compileall.compile_dir(Path(ainbox.__file__).parent, quiet=1)
    print(table.top(), flush=True)
    root = Path(tempfile.mkdtemp(prefix="ainbox-benchmark-"))
    stock, missed, took = Stock(root / "stock"), 0, []
    try:
        for name in options.suites or SUITES:
            start = time.monotonic()
            missed += _run(name, Bench(root / name, stock), write=options.write)
            remove_tree(root / name)
            took.append(f"{name} {time.monotonic() - start:.0f}")
    finally:
        remove_tree(root)
    print(f"\nTargets missed: {missed}. Seconds taken: {', '.join(took)}.", file=sys.stderr)
    return 1 if missed else 0


sys.exit(main())
