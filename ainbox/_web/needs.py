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
_LISTED_APART = ("vote", "review")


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
    """The problems of `status`, each question once. The person's mail, votes and reviews are listed apart."""
    found: dict[object, Need] = {}
    for problem in status.problems:
        is_own_mail = (problem.kind, problem.agents) == ("uncollected", (me,))
        if not (is_own_mail or (problem.kind == "asked" and problem.waits[0].kind in _LISTED_APART)):
            need = _need(problem, cards)
            found.setdefault(
                need.remedy.wait.id if need.remedy and need.remedy.may_answer else len(found), need
            )
    return sorted(found.values(), key=lambda need: need.problem is None)


def pairs_in_trouble(status: Status) -> set[tuple[str, ...]]:
    return {pair for problem in status.problems if problem.kind != "asked" for pair in problem.pairs}


def _need(problem: Problem, cards: Sequence[WaitCard]) -> Need:
    if problem.waits:
        steps = [card for wait in problem.waits for card in cards if card.wait == wait]
    else:
        steps = [
            card
            for card in cards
            if card.wait.command == problem.command and (card.wait.waiter, card.wait.on) in problem.pairs
        ][:1]
    remedy = steps[0] if steps else None
    if problem.kind == "asked":
        return Need(None if remedy and remedy.may_answer else problem, (), remedy)
    return Need(problem, steps, remedy)
