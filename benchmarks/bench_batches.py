"""Queueing, pushing and pulling 10,000 messages."""

from __future__ import annotations

import json
import statistics
import sys
from collections.abc import Iterator

from .harness import MAILBOX, Bench, Cost, Figure, Place

MANY = 10_000
_ROUNDS = 3
_BARE_LOOP = f"""
import os, tempfile
folder = tempfile.mkdtemp(dir=".")
for number in range({MANY}):
    with open(os.path.join(folder, f"{{number}}.md"), "wb") as stream:
        stream.write(b"x" * 1200)
        stream.flush()
        os.fsync(stream.fileno())
"""
_STEPS = {
    "`send --batch`": (MAILBOX, "send", "--batch", "batch.jsonl"),
    "`sync` that pushes": (MAILBOX, "sync", "--push-only"),
    "`sync` that pulls": (MAILBOX, "sync", "--pull-only"),
}


def _with_batch(place: Place, count: int) -> Place:
    lines = (
        json.dumps({"to": "me", "subject": f"Task {number}", "body": "x" * 1000}) for number in range(count)
    )
    (place.workspace / "batch.jsonl").write_text("\n".join(lines))
    return place


def _costs(place: Place) -> dict[str, Cost]:
    return {what: place.cost(*command) for what, command in _STEPS.items()}


def _peak_of_sync(costs: dict[str, Cost]) -> float:
    return max(cost.megabytes for what, cost in costs.items() if "sync" in what)


def measure(bench: Bench) -> Iterator[Figure]:
    ratios: dict[str, list[float]] = {what: [] for what in _STEPS}
    for number in range(bench.rounds or _ROUNDS):
        place = _with_batch(bench.place(f"many-{number}"), MANY)
        bare = place.cost(sys.executable, "-c", _BARE_LOOP)
        costs = _costs(place)
        for what, cost in costs.items():
            ratios[what].append(cost.seconds / bare.seconds)
    for what, found in ratios.items():
        target = 2 if "sync" in what else None
        yield Figure(
            f"{what} 10,000, against a loop that writes and fsyncs as many", statistics.median(found), target
        )
    fewer = _peak_of_sync(_costs(_with_batch(bench.place("fewer"), MANY // 10)))
    yield Figure("`sync` of 10,000: peak memory", _peak_of_sync(costs), None, " MB")
    yield Figure("`sync` of 10,000: peak memory, against 1,000", _peak_of_sync(costs) / fewer, 1.5)
