"""Who waits for what, in words for a person, and which of it will not go on without them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from .._core.questions import Question
from .._reservations.api import Reservation
from .._team.api import Problem, Status, Wait
from .runs import RunCard
from .team_mail import TeamMail


class Stall(NamedTuple):
    """A wait, with what the page knows of the thing that is waited for."""

    wait: Wait
    what: str
    opens: dict[str, str] | None = None
    question: str = ""
    may_answer: bool = False
    reservation: Reservation | None = None


class Need(NamedTuple):
    problem: Problem | None
    """None for a question to the person."""
    summary: str
    steps: Sequence[Stall]
    """Around a circle."""
    remedy: Stall | None
    """The wait to end."""


def stalls(
    status: Status,
    me: str,
    mail: TeamMail,
    questions: Mapping[str, Question],
    runs: Sequence[RunCard],
    reservations: Sequence[Reservation],
) -> Iterator[Stall]:
    in_runs = {question.id: (run.key, question.body) for run in runs for question in run.questions}
    for wait in status.waits:
        if wait.kind == "question" and wait.id in questions:
            thread = questions[wait.id].thread
            if copy := mail.message(thread, wait.id):
                what = f"an answer to “{copy.message.subject}”"
                yield Stall(wait, what, {"thread": thread}, copy.message.body, may_answer=True)
            else:
                yield Stall(wait, wait.what, may_answer=True)
        elif wait.kind == "run-question" and wait.id in in_runs:
            key, body = in_runs[wait.id]
            yield Stall(wait, wait.what, {"run": key}, body, may_answer=wait.on == me)
        else:
            held = [one for one in reservations if (one.holder, one.pattern) == (wait.on, wait.id)]
            is_clear = wait.kind == "reservation" and len(held) == 1
            yield Stall(wait, wait.what, reservation=held[0] if is_clear else None)


def needs(status: Status, me: str, all_stalls: Sequence[Stall]) -> list[Need]:
    """The person's unread mail and votes are listed apart."""
    by_command = {stall.wait.command: stall for stall in all_stalls}
    by_agents = {(stall.wait.waiter, stall.wait.on): stall for stall in reversed(all_stalls)}
    found = []
    for problem in status.findings:
        if (problem.kind, problem.agents) != ("uncollected", (me,)):
            remedy = by_command.get(problem.command)
            summary = problem.summary.replace(remedy.wait.what, remedy.what) if remedy else problem.summary
            steps = [by_agents[pair] for pair in circle_of(problem) if pair in by_agents]
            found.append(Need(problem, summary, steps, remedy))
    covered = [need.remedy for need in found]
    asked = [one for one in all_stalls if one.wait.on == me and one.may_answer and one not in covered]
    return [*found, *(Need(None, "", (), stall) for stall in asked)]


def circle_of(problem: Problem) -> list[tuple[str, str]]:
    return list(pairwise([*problem.agents, problem.agents[0]])) if problem.kind == "circle" else []


def troubled_pairs(status: Status) -> set[tuple[str, ...]]:
    circles = (pair for problem in status.findings for pair in circle_of(problem))
    return {*circles, *(problem.agents for problem in status.findings if problem.kind == "gone")}
