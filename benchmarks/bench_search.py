"""Search among 100,000 messages."""

from __future__ import annotations

import itertools
import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .harness import MAILBOX, Bench, Figure, ratio

MANY = 100_000
_WORDS_PER_BODY = 80


def fill(folder: Path) -> None:
    """Word frequencies fall off as in prose. Every message holds `done`, and one in 1,000 `parser`."""
    chance = random.Random(1)
    vocabulary = [f"w{number:x}" for number in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    for number in range(MANY):
        moment = time.gmtime(1_700_000_000 + number)
        body = " ".join(chance.choices(vocabulary, cum_weights=weights, k=_WORDS_PER_BODY))
        (folder / f"{time.strftime('%Y%m%dT%H%M%SZ', moment)}_{number:08x}-0000.md").write_text(
            f"---\nid: {number:08x}-0000\nto: me\nfrom: agent-{number % 50}\nsubject: Task {number}\n"
            f"sent_at: {time.strftime('%Y-%m-%dT%H:%M:%SZ', moment)}\nreceived_at: null\nread_at: null\n"
            f"correlation_id: task-{number // 10}\n---\n\n{body} {'parser ' * (number % 1000 == 0)}done\n"
        )
    if sys.platform != "win32":
        os.sync()


def measure(bench: Bench) -> Iterator[Figure]:
    on_empty = bench.place("empty").timer(MAILBOX, "list")
    place = bench.place("searched")
    fill(place.mailbox / "archive")
    yield Figure(
        "First indexing of 100,000: peak memory", place.peak_megabytes(MAILBOX, "search", "x"), 150, " MB"
    )
    size = sum(path.stat().st_size for path in (place.mailbox / "cache").glob("search-*"))
    yield Figure("The index of 100,000, on disk", size / 1e6, 150, " MB")
    for what, query, target in (
        ("a word in 100 of 100,000", ["parser"], 2),
        ("a word in none", ["absent"], 2),
        ("a word in all", ["done"], 4),
        ("a word in all, with `--from`", ["done", "--from", "agent-7"], 4),
        ("a word in 100, comparing every file as it does every ten minutes", ["parser", "--refresh"], None),
    ):
        timer = place.timer(MAILBOX, "search", *query)
        yield Figure(f"`search` for {what}, against `list` on none", ratio(timer, on_empty, 15), target)

    def read_one() -> None:
        place.run(MAILBOX, "send", "--now", "--to", "me", "--subject", "More", "--body", "Text")
        place.run(MAILBOX, "read")

    after_reading = place.timer(MAILBOX, "search", "parser", before=read_one)
    yield Figure("The first `search` after the archive has grown", ratio(after_reading, on_empty, 10), None)
