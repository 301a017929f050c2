"""One ballot, the gate and the notices, beside 10,000 other motions."""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Iterator

from .harness import MAILBOX, Bench, Figure, Place, Ratio, Timer
from .stock import settle

MANY = 10_000
OPEN_AT_ONCE = 100
ROUNDS = 11
_NOTICES = """
from ainbox import Mailbox
from ainbox._plugins.notices import notices_for, triggers_for
notices_for(mailbox := Mailbox())
triggers_for(mailbox)
"""


def create(place: Place, scope: str, participants: str) -> str:
    command = ("create-motion", "--title=Ship", "--scope", scope, "--participant", participants)
    return str(json.loads(place.run(MAILBOX, *command, "--format=json"))["id"])


def accepted(place: Place) -> str:
    motion = create(place, "deploy", "me")
    place.run(MAILBOX, "vote-motion", "--id", motion, "--vote=yes")
    return motion


def multiply(place: Place, motion: str, copies: int = MANY) -> None:
    """Copy every file that belongs to a motion, under other ids."""
    shared = place.shared / "shared"
    originals = {str(path): path.read_text("utf-8") for path in shared.rglob("*.json") if motion in str(path)}
    for number in range(copies):
        copy = f"{number:08x}-0000"
        (shared / "motions" / copy).mkdir()
        for path, text in originals.items():
            with open(path.replace(motion, copy), "w", encoding="utf-8") as stream:
                stream.write(text.replace(motion, copy))
    settle()


def one_ballot(place: Place) -> dict[str, Timer]:
    motion = create(place, "other", "me,you")
    vote = (MAILBOX, "vote-motion", "--id", motion, "--vote=yes")
    reasons = itertools.count()  # So that every vote is a change.
    return {
        "`show-motion`": place.timer(MAILBOX, "show-motion", "--id", motion),
        "`vote-motion`": lambda: place.timer(*vote, f"--reason={next(reasons)}")(),
    }


def surveys(place: Place) -> dict[str, Timer]:
    accepted(place)
    gate = (MAILBOX, "gate", "--scope=deploy")
    return {
        "`gate`": place.timer(*gate),
        "Notices": place.timer(sys.executable, "-c", _NOTICES),
        "`gate` right after a new motion": place.timer(*gate, before=lambda: accepted(place)),
    }


def measure(bench: Bench) -> Iterator[Figure]:
    alone, finished, unfinished = (bench.place(name) for name in ("alone", "finished", "open"))
    # Before the copies: a new motion would first index each open copy, and their equal times make that slow.
    against, timers = one_ballot(alone), {"finished": one_ballot(finished), "open": one_ballot(unfinished)}
    multiply(finished, accepted(finished))
    multiply(unfinished, create(unfinished, "deploy", "me,you"))
    for state in timers:
        for name, timer in timers[state].items():
            what = f"{name} among 10,000 {state} motions, against none"
            yield Figure(what, Ratio(timer, against[name], ROUNDS), 1.2)
    first = finished.timer(MAILBOX, "gate", "--scope=unused")
    yield Figure("The first `gate` of a scope among 10,000 finished motions: time", first(), None, " s")
    against = surveys(alone)
    for name, timer in surveys(finished).items():
        what = f"{name} among 10,000 finished motions, against none"
        yield Figure(what, Ratio(timer, against[name], ROUNDS), 1.5 if "new" in name else 1.2)
    busy = bench.place("busy")
    multiply(busy, create(busy, "other", "me,you"), OPEN_AT_ONCE)
    for name, timer in list(surveys(busy).items())[:2]:
        what = f"{name} among {OPEN_AT_ONCE} open motions, against none"
        yield Figure(what, Ratio(timer, against[name], 5), None)
