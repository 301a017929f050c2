"""Ballots as the page shows them."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Any, NamedTuple

from ainbox._api import Mailbox
from ainbox._ballots import api
from ainbox._core.message.model import Message
from ainbox._core.system import clock
from ainbox._core.system.text import clip, inert_line

_FINISHED_SHOWN = 5
_OPEN = re.compile(r"^((?:Re: )?(?:Poll|Election|Motion)(?: \S+ by [^,]+)?),? open:")
_TOPICS = {"poll": "question", "election": "role", "motion": "title"}


class Choice(NamedTuple):
    name: str
    votes: int
    percent: int
    """Of all who may vote, or of all who did if anyone may."""
    is_offered: bool


class BallotCard(NamedTuple):
    kind: str
    id: str
    topic: str
    terms: dict[str, Any]
    tally: dict[str, Any]
    deadline: datetime | None
    choices: list[Choice]
    is_due: bool
    """The person is among those who are waited for."""
    own_vote: str | None = None

    @property
    def is_open(self) -> bool:
        return bool(self.terms["status"] == "open")


def cards(mailbox: Mailbox) -> list[BallotCard]:
    """The open ones, then the last few that have ended; each newest first."""
    found = [_card(ballot, mailbox.agent) for ballot in api.list_ballots(mailbox)]
    finished = [card for card in found if not card.is_open]
    return [
        card._replace(own_vote=api.own_vote(mailbox, card.kind, card.id))
        if mailbox.agent in card.tally["voters"]
        else card
        for card in (*(card for card in found if card.is_open), *finished[:_FINISHED_SHOWN])
    ]


def named(kind: str, terms: dict[str, Any]) -> str:
    """So that two with one topic can be told apart."""
    ref = f" for {terms['ref']}" if terms.get("ref") else ""
    return inert_line(f"“{clip(terms[_TOPICS[kind]], 200)}”{ref} ({terms['id']})")


def timeless(text: str, thread: str) -> str:
    """An invitation's subject and first line say "open" for ever, so a ballot's thread leaves that out."""
    return _OPEN.sub(r"\1:", text) if thread.partition(":")[0] in _TOPICS else text


def is_invitation(message: Message, kind: str, terms: dict[str, Any]) -> bool:
    """Voting marks the invitation as read, and no other message in its thread."""
    expected = (f"{kind}:{terms['id']}", terms["created_by"], None)
    return (message.correlation_id, message.sender, message.in_reply_to) == expected


def _card(ballot: dict[str, Any], me: str) -> BallotCard:
    kind, tally = ballot["kind"], ballot["votes"]
    terms = ballot[kind]
    is_open, participants = terms["status"] == "open", terms["participants"]
    may_vote = is_open and (me in participants or not participants)
    whole = max(len(participants), tally["total_votes"], 1)
    choices = [
        Choice(name, votes, 100 * votes // whole, may_vote and (kind, name) != ("election", me))
        for name, votes in tally["votes"].items()
    ]
    deadline = clock.parse_time(terms["deadline"]) if terms["deadline"] else None
    is_due = is_open and me in tally["remaining_voters"]
    return BallotCard(kind, terms["id"], terms[_TOPICS[kind]], terms, tally, deadline, choices, is_due)
