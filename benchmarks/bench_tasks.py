"""Taking and listing tasks: at start, beside 10,000 finished ones, and among 1,000 open ones."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator

from .harness import COMMAND_BUDGET, MAILBOX, START_UP_ROUNDS, Bench, Figure, Place, Ratio, Timer
from .stock import settle

FEW, MANY_OPEN, MANY_FINISHED = 10, 1000, 10_000
# In one swap for each thousand. Ending them one by one would take minutes, and store the same.
_FINISHING = """
import sys
from ainbox import Mailbox
from ainbox._tasks.model import Report
from ainbox._tasks.rules import Steps
from ainbox._tasks.store import Store

def finish(plan):
    for entry in plan.having("ready"):
        Steps(plan, "me").take(entry)
        Steps(plan, "me").end(entry, Report(by="me", body="It is done.", commit="0" * 40), has_failed=False)
    store.archive(plan)

store = Store(Mailbox())
store.change(finish)
"""


def plan(place: Place, numbers: range) -> Place:
    body = "Build this part, and test it."
    tasks = [{"key": f"t{n}", "title": f"Part {n}", "body": body, "files": [f"src/{n}.py"]} for n in numbers]
    place.run(MAILBOX, "task", "plan", "-", stdin=json.dumps(tasks).encode())
    return place


def with_finished(place: Place) -> Place:
    for first in range(FEW, FEW + MANY_FINISHED, MANY_OPEN):
        plan(place, range(first, first + MANY_OPEN)).run(sys.executable, "-c", _FINISHING)
    return place


def timers(place: Place) -> dict[str, Timer]:
    """Each `take` follows a handoff, so that it finds as many tasks as the one before."""

    def hand_back() -> None:
        place.run(MAILBOX, "task", "handoff", "--from=me")

    def send() -> None:
        place.run(MAILBOX, "send", "--now", "--to=me", "--subject=Ready", "--body=The parser is done.")

    settle()
    return {
        "task take": place.timer(MAILBOX, "task", "take", before=hand_back),
        "next --take": place.timer(MAILBOX, "next", "--take", before=hand_back),
        "next": place.timer(MAILBOX, "next", before=send),
        "task list": place.timer(MAILBOX, "task", "list"),
    }


def measure(bench: Bench) -> Iterator[Figure]:
    fresh = plan(bench.place("few"), range(FEW))
    few, imports = timers(fresh), fresh.timer(sys.executable, "-c", "import click, pluggy")
    at_start = Ratio(few["task take"], imports, START_UP_ROUNDS)
    yield Figure("`task take`, against `import click, pluggy`", at_start, COMMAND_BUDGET)

    many = timers(plan(bench.place("open"), range(MANY_OPEN)))
    for name, target in (("task take", 2), ("task list", 3)):
        yield Figure(f"`{name}` among 1,000 open tasks, against ten", Ratio(many[name], few[name]), target)

    old = timers(plan(with_finished(bench.place("finished")), range(FEW)))
    for name in ("task take", "next --take", "next"):
        yield Figure(f"`{name}` beside 10,000 finished tasks, against none", Ratio(old[name], few[name]), 1.2)
