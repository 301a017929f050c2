"""`watch`: idle, and over 100,000 events. It reads /proc, so it needs Linux."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .harness import MAILBOX, Bench, Figure
from .stock import MANY

_BURST = 500
_IDLE_SECONDS = 10
_HALF_A_PERCENT = 300
_PER_MINUTE = " ms/min"


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def _idle_cost(pid: int) -> float:
    time.sleep(2)
    before = _cpu_seconds(pid)
    time.sleep(_IDLE_SECONDS)
    return (_cpu_seconds(pid) - before) * 60_000 / _IDLE_SECONDS


def measure(bench: Bench) -> Iterator[Figure]:
    """The mail stays unread. A tenth comes through the exchange; the rest is spared its fsync."""
    if sys.platform != "linux":
        return
    place, mail = bench.place("watch"), bench.stock.for_me
    exchange, inbox = place.shared / "shared" / "outbox", place.mailbox / "inbox"
    with subprocess.Popen(
        [MAILBOX, "watch"], cwd=place.workspace, env=place.environment, stdout=subprocess.PIPE
    ) as watch:
        assert watch.stdout
        try:
            yield Figure("`watch`, idle: CPU", _idle_cost(watch.pid), _HALF_A_PERCENT, _PER_MINUTE)
            yield Figure("`watch`, idle: memory", _megabytes(watch.pid), 40, " MB")
            sizes, costs = [], []
            for first in range(0, MANY, _BURST):
                before = _cpu_seconds(watch.pid)
                for number, path in enumerate(mail[first : first + _BURST]):
                    os.link(path, (inbox if number % 10 else exchange) / os.path.basename(path))
                for _ in range(_BURST):
                    if not watch.stdout.readline().startswith(b"received"):
                        sys.exit("`watch` printed something other than an event")
                sizes.append(_megabytes(watch.pid))
                costs.append(_cpu_seconds(watch.pid) - before)
            tenth = len(sizes) // 10
            after = "`watch` after 100,000 events"
            yield Figure(f"{after}: memory, against after 10,000", sizes[-1] / sizes[tenth - 1], 1.1)
            yield Figure(f"{after}: most memory seen", max(sizes), 40, " MB")
            growth = statistics.mean(costs[-tenth:]) / statistics.mean(costs[:tenth])
            yield Figure(f"{after}: CPU for the last 10,000, against the first", growth, None)
            yield Figure(f"{after}, idle: CPU", _idle_cost(watch.pid), _HALF_A_PERCENT, _PER_MINUTE)
        finally:
            watch.terminate()
