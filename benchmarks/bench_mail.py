"""The common mail commands: at start, and beside 100,000 other messages."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .harness import MAILBOX, Bench, Figure, Place, Timer, ratio

MANY = 100_000
SEND = (MAILBOX, "send", "--to", "me", "--subject", "Ready", "--body", "The parser is done.")


def fill(folder: Path, recipients: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(MANY):
        moment = time.gmtime(1_700_000_000 + number)
        message_id = f"{number:08x}-0000"
        (folder / f"{time.strftime('%Y%m%dT%H%M%SZ', moment)}_{message_id}.md").write_text(
            f"---\nid: {message_id}\nto: {recipients[number % len(recipients)]}\nfrom: builder\n"
            f"subject: Task {number}\nsent_at: {time.strftime('%Y-%m-%dT%H:%M:%SZ', moment)}\n"
            f"received_at: null\nread_at: null\ncorrelation_id: task-{number // 10}\n---\n\nIt is done.\n"
        )
    if sys.platform != "win32":
        os.sync()


def timers(place: Place) -> dict[str, Timer]:
    """`read` pulls a message that has just been sent; it comes first, while the outbox is empty."""
    return {
        "read": place.timer(MAILBOX, "read", before=lambda: place.run(*SEND, "--now")),
        "list": place.timer(MAILBOX, "list"),
        "send": place.timer(*SEND),
    }


def measure(bench: Bench) -> Iterator[Figure]:
    fresh = bench.place("fresh")
    imports = fresh.timer(sys.executable, "-c", "import click, pluggy")
    for name, timer in timers(fresh).items():
        yield Figure(f"`{name}`, against `import click, pluggy`", ratio(timer, imports), 1.4)

    archived = bench.place("archived")
    fill(archived.mailbox / "archive", ["me"])
    on_empty = timers(bench.place("empty"))
    for name, timer in timers(archived).items():
        yield Figure(f"`{name}` with 100,000 archived, against none", ratio(timer, on_empty[name]), 1.1)

    unread, backlog = bench.place("unread"), bench.place("backlog")
    fill(unread.mailbox / "inbox", ["me"])
    fill(backlog.shared / "shared" / "outbox", [f"agent-{number}" for number in range(50)])
    for what, place in (("unread", unread), ("waiting for others", backlog)):
        yield from _crowded_list(f"`list` with 100,000 {what}", place, on_empty["list"])


def _crowded_list(what: str, place: Place, on_empty: Timer) -> Iterator[Figure]:
    first_peak = place.peak_megabytes(MAILBOX, "list")
    yield Figure(f"{what}, against none", ratio(place.timer(MAILBOX, "list"), on_empty), 2.5)
    after_mail = place.timer(MAILBOX, "list", before=lambda: place.run(*SEND, "--now"))
    yield Figure(f"{what}, when it also pulls a new message", ratio(after_mail, on_empty, 15), None)
    place.run(*SEND, "--now")
    yield Figure(f"{what}: peak memory", max(first_peak, place.peak_megabytes(MAILBOX, "list")), 100, " MB")
