"""Everything that one page shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.exchange import namesakes, questions
from ainbox._core.mail.team_mail import TeamMail
from ainbox._core.message.model import Message, thread_of
from ainbox._reservations.api import Reservation, reservations
from ainbox._team.api import Member, Status, status

from . import ballots, conversations, graph, needs, projects, runs, search, tasks
from .ballots import BallotCard
from .conversations import Row, Transcript
from .needs import Need, WaitCard
from .projects import Project
from .runs import RunCard
from .tasks import PlanCard, Plans, TaskCard

_STATE_ORDER = ("blocked", "gone", "waiting", "working", "idle", "unknown")
_UNREAD_SHOWN = 5


class View(NamedTuple):
    """What the address asks for."""

    q: str
    thread: str
    run: str
    project: str
    at: str
    """The id of the message around which a long thread is shown."""


@dataclass(frozen=True, kw_only=True)
class Board:
    projects: list[Project]
    project: Project | None
    """The one that is shown, or None for all."""
    needs_elsewhere: int
    needs: list[Need]
    unread: list[Row]
    """The person's unread threads, except those already shown as a question or a vote."""
    more_unread: int
    agents: list[Member]
    wait_cards: list[WaitCard]
    drawing: graph.Drawing
    rows: list[Row]
    percent_searched: int | None
    """None unless a search has yet to go further."""
    ballots: list[BallotCard]
    plans: Plans
    reviews_due: list[tuple[PlanCard, TaskCard]]
    runs: list[RunCard]
    reservations: list[Reservation]
    transcript: Transcript | None

    @property
    def votes_due(self) -> list[BallotCard]:
        return [ballot for ballot in self.ballots if ballot.is_due]

    @property
    def needs_count(self) -> int:
        due = len(self.votes_due) + len(self.reviews_due)
        return len(self.needs) + due + len(self.unread) + self.more_unread


def assemble(mailbox: Mailbox, mail: TeamMail, view: View) -> Board:
    me, team = mailbox.agent, status(mailbox, mailbox.agent)
    asked = {question.id: question for question in questions.unanswered(context_of(mailbox).exchange)}
    mail.refresh()
    team_runs = runs.of_user(mailbox)
    run_cards, held = list(runs.cards(mailbox, team_runs)), reservations(mailbox)
    ballot_cards, unread = ballots.cards(mailbox), mail.unread()
    wait_cards = list(needs.wait_cards(team, me, mail, asked, run_cards, ballot_cards, held))
    due = [ballot for ballot in ballot_cards if ballot.is_due]
    letters = [
        message
        for message in unread
        if message.id not in asked and not any(ballots.is_invitation(message, b.kind, b.terms) for b in due)
    ]
    known = projects.known(mailbox)
    project = next((one for one in known if one.id == view.project), None)
    plans = tasks.plans(mailbox, known, project)

    def count_needs() -> int:
        due_now = (needs.needs(team, me, wait_cards), set(map(thread_of, letters)), plans.reviews_of(me))
        return sum(map(len, due_now)) + sum(ballot.is_due for ballot in ballot_cards)

    needs_anywhere, listed_runs = count_needs(), team_runs
    if project:
        team, plans = _team_within(team, project), plans.within(project)
        wait_cards = [card for card in wait_cards if card.wait in team.waits]
        letters = [message for message in letters if _is_from(project, message)]
        ballot_cards = [card for card in ballot_cards if _is_held_in(project, card, known)]
        listed_runs = [
            run for run in team_runs if project.contains(run.database) or run.lead in project.agents
        ]
        run_cards = [card for card in run_cards if card.run in listed_runs]
        held = [one for one in held if project.contains(one.project)]
    unread_rows, plan_keys = conversations.unread_rows(letters), [card.key for card in plans.cards]
    listed_mail = mail.of_project(project.id if project else "")
    if view.q.strip():
        rows, percent_searched = search.matches(mailbox, listed_mail, listed_runs, plan_keys, view.q)
    else:
        rows, percent_searched = conversations.recent(listed_mail, unread), None

    transcript = None
    if view.thread:
        transcript = conversations.transcript(mail, view.thread, view.at, me, asked)
        if not transcript.entries:
            transcript = search.task_transcript(mailbox, plan_keys, view.thread) or transcript
    elif view.run:
        run = next((run for run in team_runs if runs.key_of(run) == view.run), None)
        transcript = runs.transcript(run) if run else Transcript("", [], 0)
    return Board(
        projects=known,
        project=project,
        needs_elsewhere=max(0, needs_anywhere - count_needs()),
        needs=needs.needs(team, me, wait_cards),
        unread=unread_rows[:_UNREAD_SHOWN],
        more_unread=len(unread_rows[_UNREAD_SHOWN:]),
        agents=sorted(team.agents, key=lambda member: _STATE_ORDER.index(member.state)),
        wait_cards=wait_cards,
        drawing=graph.drawing(team.waits, needs.pairs_in_trouble(team)),
        rows=rows,
        percent_searched=percent_searched,
        ballots=ballot_cards,
        plans=plans,
        reviews_due=plans.reviews_of(me),
        runs=run_cards,
        reservations=held,
        transcript=transcript,
    )


def _team_within(team: Status, project: Project) -> Status:
    """With the waits that reach into the project or out of it, and the agents at their other ends."""
    own = project.agents.keys()
    problems = tuple(problem for problem in team.problems if not own.isdisjoint(problem.agents))
    pairs = {pair for problem in problems for pair in problem.pairs}
    waits = tuple(one for one in team.waits if own & {one.waiter, one.on} or (one.waiter, one.on) in pairs)
    named = own | {name for pair in (*pairs, *((one.waiter, one.on) for one in waits)) for name in pair}
    agents = tuple(member for member in team.agents if member.name in named)
    return replace(team, agents=agents, waits=waits, problems=problems)


def _is_from(project: Project, message: Message) -> bool:
    origin = namesakes.parse(message._route.origin).project
    return origin == project.id if origin else message.sender in project.agents


def _is_held_in(project: Project, ballot: BallotCard, known: Sequence[Project]) -> bool:
    """Its creator or a participant works there. One that names no project's agent is everybody's."""
    named = {ballot.terms["created_by"], *ballot.terms["participants"]}
    return not named.isdisjoint(project.agents) or all(named.isdisjoint(one.agents) for one in known)
