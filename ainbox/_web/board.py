"""Everything that one page shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.exchange import questions
from ainbox._core.message.model import thread_of
from ainbox._reservations.api import Reservation, reservations
from ainbox._team.api import Member, status

from . import ballots, conversations, graph, needs, runs, search, tasks
from .ballots import BallotCard
from .conversations import Row, Transcript
from .needs import Need, WaitCard
from .runs import RunCard
from .tasks import Plans
from .team_mail import TeamMail

_STATE_ORDER = ("blocked", "gone", "waiting", "working", "idle", "unknown")
_UNREAD_SHOWN = 5


class View(NamedTuple):
    """What the address asks for."""

    q: str
    thread: str
    run: str


@dataclass(frozen=True, kw_only=True)
class Board:
    needs: list[Need]
    unread: list[Row]
    """The person's unread threads, except those already shown as a question or a vote."""
    more_unread: int
    agents: list[Member]
    wait_cards: list[WaitCard]
    drawing: graph.Drawing
    rows: list[Row]
    ballots: list[BallotCard]
    plans: Plans
    runs: list[RunCard]
    reservations: list[Reservation]
    transcript: Transcript | None

    @property
    def votes_due(self) -> list[BallotCard]:
        return [ballot for ballot in self.ballots if ballot.is_due]

    @property
    def needs_count(self) -> int:
        return len(self.needs) + len(self.votes_due) + len(self.unread) + self.more_unread


def assemble(mailbox: Mailbox, mail: TeamMail, view: View) -> Board:
    me, team = mailbox.agent, status(mailbox)
    asked = {question.id: question for question in questions.unanswered(context_of(mailbox).exchange)}
    mail.refresh()
    team_runs = runs.of_team(mailbox, {me, *(member.name for member in team.agents)})
    run_cards, held = list(runs.cards(mailbox, team_runs)), reservations(mailbox)
    ballot_cards, unread = ballots.cards(mailbox), mail.unread()
    wait_cards = list(needs.wait_cards(team, me, mail, asked, run_cards, ballot_cards, held))
    due = [ballot for ballot in ballot_cards if ballot.is_due]
    others = dict.fromkeys(
        thread_of(message)
        for message in unread
        if message.id not in asked and not any(ballots.is_invitation(message, b.kind, b.terms) for b in due)
    )
    unread_rows = (conversations.row_of(mail, one, is_unread=True) for one in list(others)[:_UNREAD_SHOWN])

    transcript = None
    if view.thread:
        transcript = conversations.transcript(mail, view.thread, me, asked)
    elif view.run:
        run = next((run for run in team_runs if runs.key_of(run) == view.run), None)
        transcript = runs.transcript(run) if run else Transcript("", [], 0)
    return Board(
        needs=needs.needs(team, me, wait_cards),
        unread=list(filter(None, unread_rows)),
        more_unread=max(0, len(others) - _UNREAD_SHOWN),
        agents=sorted(team.agents, key=lambda member: _STATE_ORDER.index(member.state)),
        wait_cards=wait_cards,
        drawing=graph.drawing(team.waits, needs.pairs_in_trouble(team)),
        rows=search.hits(mailbox, mail, team_runs, view.q)
        if view.q.strip()
        else conversations.recent(mail, unread),
        ballots=ballot_cards,
        plans=tasks.plans(mailbox),
        runs=run_cards,
        reservations=held,
        transcript=transcript,
    )
