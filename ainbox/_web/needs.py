"""Who waits for what, in words for a person, and which waits only that person can end."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ainbox._core.exchange.questions import Question
from ainbox._core.mail.team_mail import TeamMail
from ainbox._core.system.text import clip
from ainbox._reservations.api import Reservation
from ainbox._team.api import Problem, Status, Wait

from .ballots import BallotCard
from .markdown import preview
from .runs import RunCard

_ANSWER = "an answer to"


class WaitCard(NamedTuple):
    """A wait, with what the page knows of the thing that is waited for."""

    wait: Wait
    what: str
    name: str = ""
    """The question, ballot or files. It follows `what`, as in "a vote on" NAME."""
    opens: dict[str, str] | None = None
    question: str = ""
    may_answer: bool = False
    reservation: Reservation | None = None


class Need(NamedTuple):
    problem: Problem | None
    """None for a question to the person."""
    steps: Sequence[WaitCard]
    """The waits that make it up, if it is made of waits."""
    remedy: WaitCard | None
    """The wait to end."""


def wait_cards(
    status: Status,
    me: str,
    mail: TeamMail,
    questions: Mapping[str, Question],
    runs: Sequence[RunCard],
    ballots: Sequence[BallotCard],
    reservations: Sequence[Reservation],
) -> Iterator[WaitCard]:
    in_runs = {question.id: (run.key, question.body) for run in runs for question in run.questions}
    topics = {ballot.id: ballot.topic for ballot in ballots}
    for wait in status.waits:
        question = questions.get(wait.id) if wait.kind == "question" else None
        if question and (copy := mail.message(question.thread, wait.id)):
            opens = {"thread": question.thread}
            yield WaitCard(wait, _ANSWER, copy.message.subject, opens, copy.message.body, may_answer=True)
        elif wait.kind == "run-question" and wait.id in in_runs:
            key, body = in_runs[wait.id]
            yield WaitCard(wait, _ANSWER, clip(preview(body)), {"run": key}, body, may_answer=wait.on == me)
        elif wait.kind == "vote" and wait.id in topics:
            yield WaitCard(wait, "a vote on", topics[wait.id])
        elif wait.kind == "reservation":
            held = [one for one in reservations if (one.holder, one.pattern) == (wait.on, wait.id)]
            yield WaitCard(wait, "the files", wait.id, reservation=held[0] if len(held) == 1 else None)
        else:
            yield WaitCard(wait, wait.what, may_answer=question is not None)


def needs(status: Status, me: str, cards: Sequence[WaitCard]) -> list[Need]:
    """The person's unread mail and votes are listed apart."""
    found = []
    for problem in status.problems:
        if (problem.kind, problem.agents) != ("uncollected", (me,)):
            ended = [card for card in cards if card.wait.command == problem.command]
            steps = [_step(pair, [*ended, *cards]) for pair in problem.pairs]
            remedy = next((step for step in steps if step in ended), None)
            found.append(Need(problem, [step for step in steps if step and remedy], remedy))
    covered = [need.remedy for need in found]
    asked = [one for one in cards if one.wait.on == me and one.may_answer and one not in covered]
    return [*found, *(Need(None, (), card) for card in asked)]


def pairs_in_trouble(status: Status) -> set[tuple[str, ...]]:
    return {pair for problem in status.problems for pair in problem.pairs}


def _step(pair: tuple[str, ...], candidates: Sequence[WaitCard]) -> WaitCard | None:
    return next((card for card in candidates if (card.wait.waiter, card.wait.on) == pair), None)
