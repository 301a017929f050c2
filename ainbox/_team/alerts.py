"""Which problems of `status` are worth interrupting the person for, and when one is the same as before."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from ainbox._core.message.ids import digest
from ainbox._core.system import clock
from ainbox._plugins.status import Wait

from .model import Member, Problem, Status

_PROMPT_SECONDS = 30
_CAN_WAIT = ("lost", "uncollected")
_REQUESTS = {
    "question": "asks you a question",
    "run-question": "asks you a question",
    "vote": "needs your vote",
    "review": "needs your review",
    "teammate": "cannot go on without you",
}


class Alert(NamedTuple):
    key: str
    """The same for as long as the same thing lasts."""
    headline: str
    """It holds agents' names, and none of their words."""
    problem: Problem
    due: float
    """When to tell of it. A person who sits at the terminal answers a prompt before then."""


def alerts(status: Status) -> list[Alert]:
    members = {member.name: member for member in status.agents}
    return [_alert(problem, members) for problem in status.problems if problem.kind not in _CAN_WAIT]


def lasting_keys(status: Status) -> set[str]:
    """With those of all waits, since a question that a circle has hidden for a while is not a new one."""
    return {alert.key for alert in alerts(status)} | set(map(_key_of_wait, status.waits))


def _alert(problem: Problem, members: dict[str, Member]) -> Alert:
    first, last = problem.agents[0], problem.agents[-1]
    if problem.kind == "asked":
        (wait,) = problem.waits
        return Alert(_key_of_wait(wait), f"{first} {_REQUESTS.get(wait.kind, 'waits on you')}", problem, 0)
    if problem.kind == "circle":
        key = _key("circle", *sorted(map(_key_of_wait, problem.waits)))
        return Alert(key, f"A circle of waits: {' -> '.join([*problem.agents, first])}", problem, 0)
    if task := problem.task:
        return Alert(_key("failed", task.id, task.since), f"{first} has failed a task", problem, 0)
    member = members[last]
    command = problem.command.partition(" --as ")[0]  # The rest depends on who looks.
    key = _key(problem.kind, *problem.agents, command, member.since)
    if problem.kind == "blocked":
        since = min(member.since or clock.now(), clock.now()).timestamp()
        state = f"gone: {member.why}" if member.state == "gone" else member.why
        return Alert(key, f"{last} is {state}", problem, since + _PROMPT_SECONDS)
    return Alert(key, f"{last} is {problem.kind}, and holds up {first}", problem, 0)


def _key_of_wait(wait: Wait) -> str:
    """A task can come up for review again. Any other wait is the same after a timeout has restarted it."""
    return _key(wait.kind, wait.id, wait.on, wait.since if wait.kind == "review" else None)


def _key(*parts: str | datetime | None) -> str:
    return digest(*map(str, parts))[:16]
