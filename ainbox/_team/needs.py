"""What agents ask of the person in charge, and tasks that have failed, as problems of `status`."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ainbox._core.message.names import PERSON
from ainbox._core.notices import quoted
from ainbox._plugins.status import Task, Wait

from .model import Member, Problem


def with_steps(circle: Problem, waits: Sequence[Wait], person: str) -> Problem:
    """If the person is part of the circle, it is their own answer that should end it."""
    candidates = sorted(waits, key=lambda wait: wait.command != circle.command)
    steps = [next(one for one in candidates if (one.waiter, one.on) == pair) for pair in circle.pairs]
    start = next((number for number, wait in enumerate(steps) if wait.on == person), 0)
    steps = steps[start:] + steps[:start]
    command = _answering(steps[0]) if steps[0].on == person else circle.command
    return replace(circle, agents=tuple(wait.waiter for wait in steps), waits=tuple(steps), command=command)


def asked(waits: Sequence[Wait], circles: Sequence[Problem], person: str) -> Iterator[Problem]:
    """One for each thing, however many wait for it, and none for what a circle shows already."""
    shown = {wait.id for circle in circles for wait in circle.waits if wait.on == person}
    for wait in waits:
        if wait.on == person and wait.id not in shown:
            shown.add(wait.id)
            yield Problem(
                kind="asked",
                agents=(wait.waiter, person),
                summary=f"{wait.waiter} waits on {person} for {wait.what}",
                command=_answering(wait),
                waits=(wait,),
            )


def one_per_teammate(problems: Sequence[Problem], waits: Sequence[Wait]) -> list[Problem]:
    """A teammate that cannot go on has asked for a new start, which also ends all that waits on it."""
    halted = {wait.waiter for wait in waits if wait.kind == "teammate"}

    def follows(problem: Problem) -> bool:
        agents = problem.agents if problem.kind == "uncollected" else problem.agents[-1:]
        is_about_absence = problem.kind in ("blocked", "gone", "idle", "uncollected")
        return is_about_absence and bool(agents) and halted.issuperset(agents)

    return [one for one in problems if not follows(one)]


def reviews(tasks: Iterable[Task], person: str) -> Iterator[Wait]:
    """`status` lists a task in review under its reviewer, and not among the waits."""
    for task in tasks:
        if task.state == "review":
            yield Wait(
                waiter=task.given_by,
                on=person,
                kind="review",
                id=task.id,
                what=f"a review of the task {quoted(task.summary, 100)}",
                since=task.since,
                command=f"mailbox task show --id {shlex.quote(task.id)} --as {PERSON}",
            )


def _answering(wait: Wait) -> str:
    if wait.kind != "question":
        return wait.command
    return f"mailbox sync --as {PERSON} && mailbox reply --id {wait.id} --body ANSWER --as {PERSON}"


def failed(tasks: Iterable[Task]) -> Iterator[Problem]:
    for task in tasks:
        summary = f"{task.owner} has failed the task {quoted(task.summary, 100)}. Hand it over, or cancel it"
        yield Problem(kind="failed", agents=(task.owner,), summary=summary, command=task.command, task=task)


def has_only_requests(person: Member, waits: Sequence[Wait]) -> bool:
    """Whether their unread mail may be no more than the questions and invitations that are listed anyway."""
    return person.unread <= len({wait.id for wait in waits if wait.on == person.name})
