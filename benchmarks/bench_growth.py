"""Every command in a usual mailbox, and in one that holds ten times as much of everything."""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .harness import MAILBOX, Bench, Cost, Figure, Place
from .stock import message, settle, write
from .tour import LEFT_OUT, TOUR, Step

_ROUNDS = 5
_FLAT, _IN_STEP = 1.3, 10
_DOING = ("take", "done --body Done")
_REFERENCE = Path(__file__).resolve().parent.parent / "docs" / "commands.md"
# One process, with no fsync, makes in seconds what takes thousands of commands.
_AT_ONCE = """
import os, shlex, sys
from ainbox._cli.main import run
os.fsync = lambda descriptor: None
for line in sys.stdin.readlines():
    if run(shlex.split(line)):
        sys.exit(line)
"""

Costs = dict[Step, list[Cost]]


def _at_once(place: Place, lines: list[str]) -> str:
    return place.run(sys.executable, "-c", _AT_ONCE, stdin="\n".join(lines).encode())


def _furnish(place: Place, times: int) -> Place:
    """The usual size is `times=1`."""
    subprocess.run(["git", "init", "-q"], cwd=place.workspace, env=place.environment, check=True)
    agents = [f"agent-{number}" for number in range(10 * times)]
    each = list(enumerate(agents))
    _at_once(place, [f"--as {name} sync" for name in ("me", "you", *agents)])
    _at_once(place, [f"group add group-{number} {name}" for number, name in each])
    _at_once(place, [f"--as {name} reserve src/{name}.py" for name in agents])

    motion = "create-motion --title Old --scope old --participant me --format json"
    motions = [json.loads(line)["id"] for line in _at_once(place, [motion] * 22 * times).splitlines()]
    _at_once(place, [f"vote-motion --id {one} --vote yes" for one in motions[: 20 * times]])

    _at_once(place, [f"task add --key old-{n} --title Work --to you" for n in range(20 * times)])
    _at_once(place, [f"--as you task {verb} --id old-{n}" for n in range(10 * times) for verb in _DOING])

    run = "--run job"
    tasks = [f"{run} assign --to {name} --send-key {name} --body Work" for name in agents]
    chat = [
        f"{run} send --to {name} --type message --send-key {name}-{n} --body Hi"
        for name in agents
        for n in range(5)
    ]
    _at_once(place, ["archive --all", f"{run} run-create --label Job", *tasks, *chat])

    def mail(first: int, count: int, to: list[str], sender: str) -> Iterator[tuple[str, str]]:
        return (message(first + n, to[n % len(to)], sender=sender) for n in range(count * times))

    write(place.mailbox / "archive", mail(100_000, 500, ["me"], agents[0]))
    write(place.mailbox / "sent", mail(200_000, 500, agents, "me"))
    write(place.mailbox / "inbox", mail(300_000, 20, ["me"], agents[0]))
    write(place.shared / "shared" / "outbox", mail(400_000, 50, agents, agents[0]))
    settle()
    return place


def _tour(places: list[Place], number: int, costs: list[Costs]) -> None:
    """Each step in one place and then in the other, so that a change in load hits both alike."""
    known: list[dict[str, Any]] = [{"n": number} for _ in places]
    for place in places:
        (place.workspace / "plan.yaml").write_text(f"- key: planned-{number}\n  title: Work\n", "utf-8")
    for step in (step for steps in TOUR.values() for step in steps):
        for place, names, found in zip(places, known, costs, strict=True):
            words = shlex.split(step.line.format_map(names))
            stdin = place.hook_input() if step.command == "hook" else b""
            place.environment["CLAUDE_CODE_SESSION_ID"] = "" if step.command == "tell" else "bench"
            cost = place.cost(MAILBOX, *words, stdin=stdin, status=step.status)
            found.setdefault(step, []).append(cost)
            if step.keeps:
                names[step.keeps] = json.loads(cost.output)


def _not_toured() -> list[str]:
    commands = re.findall(r"^#+ mailbox (.+)", _REFERENCE.read_text("utf-8"), re.MULTILINE)
    if not commands:
        sys.exit(f"No heading in {_REFERENCE} names a command.")
    groups = {command.rpartition(" ")[0] for command in commands}
    toured = {step.command for steps in TOUR.values() for step in steps}
    return sorted(set(commands) - groups - toured - set(LEFT_OUT))


def measure(bench: Bench) -> Iterator[Figure]:
    if missing := _not_toured():
        yield Figure(f"Commands that benchmarks/tour.py lacks: {', '.join(missing)}", len(missing), 0, "")
    places = [_furnish(bench.place(f"times-{times}"), times) for times in (1, 10)]
    usual: Costs = {}
    large: Costs = {}
    for number in range(bench.rounds or _ROUNDS):
        _tour(places, number, [usual, large])

    def growth(step: Step, what: str) -> float:
        """The best of each, since the first round builds the caches, and noise only adds."""
        after, before = (min(getattr(cost, what) for cost in costs[step]) for costs in (large, usual))
        return float(after / before)

    def worst(title: str, steps: list[Step], what: str, target: float) -> Figure:
        step = max(steps, key=lambda step: growth(step, what))
        count = len({step.command for step in steps})
        label = f"{title} at ten times the size: the worst of {count}, `{step.command}`"
        return Figure(label, growth(step, what), target)

    for area, steps in TOUR.items():
        yield worst(f"Time of commands for {area}", [s for s in steps if not s.surveys], "seconds", _FLAT)
    yield worst("Their memory", [step for step in usual if not step.surveys], "megabytes", _FLAT)
    surveys = [step for step in usual if step.surveys]
    yield worst("Time of commands that go through a whole set", surveys, "seconds", _IN_STEP)
    yield worst("Their memory", surveys, "megabytes", _IN_STEP)
