"""Whether a name in a ballot means this agent, or a namesake in another project."""

from __future__ import annotations

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.mail import routing
from ainbox._core.message.format import address_in
from ainbox._core.message.model import Route

from .model import Ballot
from .rules import BY_VOTES


def is_creator(context: Context, ballot: Ballot) -> bool:
    return context.agent == ballot.creator and routing.is_from_here(context, ballot.route)


def is_participant(context: Context, ballot: Ballot) -> bool:
    return context.agent in ballot.participants and routing.OwnMail(context).includes(ballot.route)


def owes_vote(context: Context, ballot: Ballot) -> bool:
    return context.agent in ballot.remaining_voters and is_participant(context, ballot)


def is_to_close(context: Context, ballot: Ballot) -> bool:
    """A poll or an election stays open after the last vote, until someone closes it."""
    return ballot.is_open and ballot.all_have_voted and is_creator(context, ballot)


def has_ended(context: Context, ballot: Ballot) -> bool:
    """By its close or its deciding vote, which has shown it the outcome. Votes are stored in their order."""
    if ballot.close:
        return bool(ballot.close.get("closed_by") == context.agent)
    if not (ballot.votes and ballot.outcome and ballot.outcome["cause"] == BY_VOTES):
        return False
    last = ballot.votes[-1]
    cast_at = Route(address_in(last.get("origin")))
    return last["voter"] == context.agent and routing.is_from_here(context, cast_at)


def check_voter(context: Context, ballot: Ballot) -> None:
    """A name has one vote, so where it may be either's, a namesake is told whose vote it replaces."""
    if context.agent in ballot.participants and not is_participant(context, ballot):
        raise InvalidValueError(
            f"The participant {context.agent!r} of {ballot.kind.name} {ballot.id} is another project's",
            "To vote in its place, run this in a folder of that project.",
        )
    for vote in ballot.votes:
        cast_at = Route(address_in(vote.get("origin")))
        if vote["voter"] == context.agent and not routing.is_from_here(context, cast_at):
            context.warn_once(f"This replaces the vote of the {context.agent!r} of another project.")
