"""Showing how far a long step has come."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ainbox._core.context import Context

from . import output

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_WORTH_A_BAR = 500
_WORTH_A_LINE = 5000


class _Bars:
    def __init__(self) -> None:
        self._display: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def update(self, step: str, done: int, total: int | None) -> None:
        if (total or done) < _WORTH_A_BAR:
            return
        if self._display is None:
            self._display = _started_display()
        if step not in self._tasks:
            self._tasks[step] = self._display.add_task(step, total=total)
        self._display.update(self._tasks[step], completed=done, total=total)

    def close(self) -> None:
        if self._display:
            self._display.stop()


def _started_display() -> Progress:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display


@contextmanager
def showing_progress(context: Context, *, also_in_logs: bool = False) -> Iterator[None]:
    """A bar at a terminal. Elsewhere nothing, or with `also_in_logs` one line as a very long step starts."""
    bars = _Bars()
    announced: set[str] = set()

    def announce_once(step: str, done: int, total: int | None) -> None:
        if total and total >= _WORTH_A_LINE and step not in announced:
            announced.add(step)
            output.note(f"{step}: {total:,} messages...")

    former = context.progress
    if sys.stderr is not None and sys.stderr.isatty():
        context.progress = bars.update
    elif also_in_logs:
        context.progress = announce_once
    try:
        yield
    finally:
        context.progress = former
        bars.close()
