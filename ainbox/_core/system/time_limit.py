"""How long this process may still wait on a network. Only a hook has a limit, since a host waits for it."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

_seconds_left = math.inf


def limit_to(seconds: float) -> None:
    global _seconds_left
    _seconds_left = seconds


def is_limited() -> bool:
    return _seconds_left != math.inf


def seconds_left() -> float:
    return max(_seconds_left, 0)


@contextmanager
def spending() -> Iterator[None]:
    global _seconds_left
    start = time.monotonic()
    try:
        yield
    finally:
        _seconds_left -= time.monotonic() - start
