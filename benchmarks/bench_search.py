"""Search among 100,000 messages."""

from __future__ import annotations

from collections.abc import Iterator

from .harness import MAILBOX, Bench, Figure, Ratio
from .stock import link


def measure(bench: Bench) -> Iterator[Figure]:
    on_empty = bench.place("empty").timer(MAILBOX, "list")
    place = bench.place("searched")
    link(bench.stock.for_me, place.mailbox / "archive")
    first = place.cost(MAILBOX, "search", "x")
    yield Figure("First indexing of 100,000: time", first.seconds, None, " s")
    yield Figure("First indexing of 100,000: peak memory", first.megabytes, 150, " MB")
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
        yield Figure(
            f"`search` for {what}, against `list` on none",
            Ratio(timer, on_empty, 11 if target else 3),
            target,
        )

    def read_one() -> None:
        place.run(MAILBOX, "send", "--now", "--to", "me", "--subject", "More", "--body", "Text")
        place.run(MAILBOX, "read")

    after_reading = place.timer(MAILBOX, "search", "parser", before=read_one)
    yield Figure("The first `search` after the archive has grown", Ratio(after_reading, on_empty, 3), None)
