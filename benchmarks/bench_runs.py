"""Runs: a claim beside 100,000 acked messages, and how soon a send wakes a wait."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from ainbox._runs import leases, messages
from ainbox._runs.database import opened
from ainbox._runs.member import Member
from ainbox._runs.messages import Intent
from ainbox._runs.send import send_message

from .harness import MAILBOX, Bench, Figure, Place, Ratio, Timer

MANY = 100_000
RUN = (MAILBOX, "--run", "job")
TO_SELF = Intent("me", "message", "The parser is done.")


def _start_run(bench: Bench, name: str) -> tuple[Place, str]:
    place = bench.place(name)
    place.run(*RUN, "run-create", "--label", name)
    return place, str(place.mailbox / "runs.sqlite3")


def _fill(database: str) -> None:
    with opened(database) as db, (seat := Member(db, "job", "me")).writing():
        for number in range(MANY):
            claimed = leases.take(seat, messages.store(seat, f"old-{number}", TO_SELF, None), 60)
            leases.acknowledge(seat, claimed, claimed.lease_token or "")


def _claiming(place: Place, database: str) -> Timer:
    def send() -> None:
        with opened(database) as db:
            send_message(Member(db, "job", "me"), str(time.time_ns()), TO_SELF)

    return place.timer(*RUN, "claim", "--lease-seconds", "3600", before=send)


def _wake_up_seconds(place: Place, database: str, head_start: float) -> float:
    """From before the send's transaction until the waiting process has printed the message."""
    command = [*RUN, "wait", "--timeout", "30"]
    with (
        subprocess.Popen(
            command, cwd=place.workspace, env=place.environment, stdout=subprocess.PIPE
        ) as waiter,
        opened(database) as db,
    ):
        assert waiter.stdout
        time.sleep(head_start)
        start = time.perf_counter()
        sent = send_message(Member(db, "job", "me"), str(time.time_ns()), TO_SELF)
        printed = waiter.stdout.readline()
        took = time.perf_counter() - start
    assert sent.id.encode() in printed, printed
    place.run(*RUN, "accept", "--id", sent.id)
    return took


def measure(bench: Bench) -> Iterator[Figure]:
    fresh, crowded = _start_run(bench, "new-run"), _start_run(bench, "old-run")
    _fill(crowded[1])
    yield Figure(
        "Run `claim` among 100,000 acked, against a new run",
        Ratio(_claiming(*crowded), _claiming(*fresh)),
        1.2,
    )
    imports = fresh[0].timer(sys.executable, "-c", "import click, pluggy")
    yield Figure("Run `claim`, against `import click, pluggy`", Ratio(_claiming(*fresh), imports, 9), None)
    # Uneven head starts, so that the safety poll cannot pass for an event.
    wake_ups = [_wake_up_seconds(*fresh, 0.6 + step * 0.029) for step in range(9)]
    yield Figure("Run `wait`: from a send to its output", statistics.median(wake_ups) * 1000, 50, " ms")
