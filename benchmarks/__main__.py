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
from .harness import Bench, Ratio, remove_tree
from .stock import Stock

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./scripts/benchmark", description="Exits 1 if a target is missed.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--write", action="store_true", help="put the rows in docs/performance.md")
    parser.add_argument("--rows", metavar="TEXT", default="", help="only the rows whose label holds TEXT")
    parser.add_argument("--rounds", metavar="N", type=int, help="N rounds for each figure, as a quick trial")
    options = parser.parse_args()
    if options.rounds is not None and (options.rounds < 1 or options.write):
        parser.error("--rounds takes 1 or more, and its figures are too rough for --write.")
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"No suite named {', '.join(sorted(unknown))}. There are: {', '.join(SUITES)}.")
    return options


def _run(name: str, bench: Bench, options: argparse.Namespace) -> list[bool]:
    """Whether each row missed its target. A suite that breaks counts as a miss, and stops no other."""
    rows, misses = [], []
    print(table.heading(name), flush=True)
    try:
        for figure in importlib.import_module(f"{__package__}.bench_{name}").measure(bench):
            if options.rows.lower() in figure.what.lower():
                value = figure.value.median(bench.rounds) if isinstance(figure.value, Ratio) else figure.value
                rows.append(table.row(figure, value))
                misses.append(table.is_missed(figure, value))
                print(rows[-1], flush=True)
    except (Exception, SystemExit):
        traceback.print_exc()
        return [True]
    if options.write and rows:
        table.write(name, rows, is_whole=not options.rows)
    return misses


def main() -> int:
    options = _options()
    compileall.compile_dir(Path(ainbox.__file__).parent, quiet=1)
    print(table.top(), flush=True)
    root = Path(tempfile.mkdtemp(prefix="ainbox-benchmark-"))
    stock, misses, took = Stock(root / "stock"), [], []
    try:
        for name in options.suites or SUITES:
            start = time.monotonic()
            misses += _run(name, Bench(root / name, stock, options.rounds), options)
            remove_tree(root / name)
            took.append(f"{name} {time.monotonic() - start:.0f}")
    finally:
        remove_tree(root)
    if options.rows and not misses:
        sys.exit(f"No row holds {options.rows!r}. docs/performance.md has their labels.")
    print(f"\nTargets missed: {sum(misses)}. Seconds taken: {', '.join(took)}.", file=sys.stderr)
    return 1 if any(misses) else 0


sys.exit(main())
