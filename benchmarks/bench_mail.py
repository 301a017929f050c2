"""The common mail commands: at start, and beside 100,000 other messages."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from .harness import COMMAND_BUDGET, MAILBOX, START_UP_ROUNDS, Bench, Figure, Place, Ratio, Timer
from .stock import link

SEND = (MAILBOX, "send", "--to", "me", "--subject", "Ready", "--body", "The parser is done.")


def timers(place: Place) -> dict[str, Timer]:
    """`read` and `next` pull a message that was just sent; they come first, while the outbox is empty."""
    return {
        "read": place.timer(MAILBOX, "read", before=lambda: place.run(*SEND, "--now")),
        "next": place.timer(MAILBOX, "next", before=lambda: place.run(*SEND, "--now")),
        "list": place.timer(MAILBOX, "list"),
        "send": place.timer(*SEND),
    }


def measure(bench: Bench) -> Iterator[Figure]:
    empty_list, its_twin = (bench.place(name).timer(MAILBOX, "list") for name in ("unused", "twin"))
    yield Figure("The noise: `list` in one empty mailbox, against another", Ratio(its_twin, empty_list), None)

    fresh = bench.place("fresh")
    imports = fresh.timer(sys.executable, "-c", "import click, pluggy")
    for name, timer in timers(fresh).items():
        yield Figure(
            f"`{name}`, against `import click, pluggy`",
            Ratio(timer, imports, START_UP_ROUNDS),
            COMMAND_BUDGET,
        )

    archived = bench.place("archived")
    link(bench.stock.for_me, archived.mailbox / "archive")
    on_empty = timers(bench.place("empty"))
    for name, timer in timers(archived).items():
        yield Figure(f"`{name}` with 100,000 archived, against none", Ratio(timer, on_empty[name]), 1.1)

    unread, backlog = bench.place("unread"), bench.place("backlog")
    link(bench.stock.for_me, unread.mailbox / "inbox")
    link(bench.stock.for_agents, backlog.shared / "shared" / "outbox")
    for what, place in (("unread", unread), ("waiting for others", backlog)):
        yield from _crowded_list(f"`list` with 100,000 {what}", place, empty_list)


def _crowded_list(what: str, place: Place, on_empty: Timer) -> Iterator[Figure]:
    first_peak = place.cost(MAILBOX, "list").megabytes
    yield Figure(f"{what}, against none", Ratio(place.timer(MAILBOX, "list"), on_empty, 11), 2.5)
    after_mail = place.timer(MAILBOX, "list", before=lambda: place.run(*SEND, "--now"))
    yield Figure(f"{what}, when it also pulls a new message", Ratio(after_mail, on_empty, 11), 4)
    place.run(*SEND, "--now")
    yield Figure(f"{what}: peak memory", max(first_peak, place.cost(MAILBOX, "list").megabytes), 100, " MB")
