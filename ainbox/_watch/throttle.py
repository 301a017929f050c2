"""Keeping a routine check, however costly it grows, to a small share of a core."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

_REST_PER_WORK = 300


class Throttle:
    def __init__(self) -> None:
        self._rested_at = 0.0

    def seconds_to_rest(self) -> float:
        return max(0, self._rested_at - time.monotonic())

    @contextmanager
    def working(self) -> Iterator[None]:
        start = time.thread_time()
        try:
            yield
        finally:
            self._rested_at = time.monotonic() + (time.thread_time() - start) * _REST_PER_WORK
