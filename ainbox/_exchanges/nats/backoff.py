"""Hooks leave a server alone after it has failed. Each failure in a row doubles the pause."""

from __future__ import annotations

import time

from ainbox._core.system import caches

_KIND = "nats-backoff-1"
_FIRST_SECONDS = 5
_LONGEST_SECONDS = 120
_IN_A_ROW_SECONDS = 30


def seconds_left(path: str) -> float:
    since, pause = caches.load(path, _KIND) or (0, 0)
    passed = time.time() - since
    return float(pause - passed) if 0 <= passed < pause else 0


def note_failure(path: str) -> None:
    if not seconds_left(path):
        since, pause = caches.load(path, _KIND) or (0, 0)
        if time.time() - since > pause + _IN_A_ROW_SECONDS:
            pause = 0
        caches.save(path, _KIND, [time.time(), min(2 * pause or _FIRST_SECONDS, _LONGEST_SECONDS)])


def note_success(path: str) -> None:
    caches.discard(path)
