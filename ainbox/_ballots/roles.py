"""Whether a name in a ballot means this agent, or a namesake in another project."""

from __future__ import annotations

from ainbox._core.context import Context
from ainbox._core.mail import routing

from .model import Ballot


def is_creator(context: Context, ballot: Ballot) -> bool:
    return context.agent == ballot.creator and routing.is_from_here(context, ballot.route)


def is_participant(context: Context, ballot: Ballot) -> bool:
    return context.agent in ballot.participants and routing.OwnMail(context).includes(ballot.route)


def owes_vote(context: Context, ballot: Ballot) -> bool:
    return context.agent in ballot.remaining_voters and is_participant(context, ballot)
