"""Missing votes and open gates, in `status` and `brief`. Unlike other readers, these store nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.exchange import presence
from ainbox._core.message.names import PERSON
from ainbox._core.notices import quoted, with_name
from ainbox._core.system import clock
from ainbox._plugins.status import AWAITED, BriefLine, Topic, Wait

from . import index, roles, store, wording
from .model import KINDS, Ballot

_MOST_NAMED = 5
_VOTES = Topic(name="vote", heading="Votes due", command="mailbox status", order=60)
_GATES = Topic(name="gate", heading="Gates", command="mailbox list-motions", order=70)


def waits(context: Context) -> Iterator[Wait]:
    """Its creator waits for a ballot's votes, and so does whoever waits for its result or at its gate."""
    ballots = _open_ballots(context)
    waiters = presence.details_of_waits(context) if ballots else []
    person = context.name_of_person() if ballots else None
    for ballot in ballots:
        since = {ballot.creator: ballot.created_at}
        for agent, began, detail in waiters:
            if detail.get("ballot") == ballot.id or detail.get("scope", "") == ballot.blocked_scope:
                since.setdefault(agent, began)
        for agent in since:
            for voter in ballot.remaining_voters:
                yield Wait(
                    waiter=agent,
                    on=voter,
                    kind="vote",
                    id=ballot.id,
                    what=f"a vote in the {_named(ballot)}",
                    since=since[agent],
                    command=with_name(wording.vote_command(ballot), PERSON)
                    if voter == person
                    else wording.close_command(ballot),
                )


def brief_lines(context: Context) -> Iterator[BriefLine]:
    for ballot in _open_ballots(context):
        until = f", until {clock.format_time(ballot.deadline)}" if ballot.deadline else ""
        missing = _listed(ballot.remaining_voters)
        if roles.owes_vote(context, ballot):
            choices = f" ({_listed(ballot.choices_for(context.agent))})" if ballot.kind.choices_field else ""
            text = f"{_named(ballot)}{choices}{until}"
            yield BriefLine(
                topic=_VOTES, text=text, command=wording.vote_command(ballot), sender=ballot.creator
            )
        if scope := ballot.blocked_scope:
            text = f"{quoted(scope, 60)} is shut by the {_named(ballot)}; yet to vote: {missing}"
            yield BriefLine(
                topic=_GATES, text=text, command=wording.show_command(ballot), sender=ballot.creator
            )
        elif roles.is_to_close(context, ballot):
            text = f"all have voted in your {_named(ballot)}"
            yield BriefLine(topic=AWAITED, text=text, command=wording.close_command(ballot))
        elif roles.is_creator(context, ballot):
            text = f"your {_named(ballot)}{until}" + (f"; yet to vote: {missing}" if missing else "")
            yield BriefLine(topic=AWAITED, text=text, command=wording.show_command(ballot))


def _open_ballots(context: Context) -> list[Ballot]:
    """Oldest first. Other commands report the damaged ones."""
    mirror = context.exchange.mirror
    keys = {
        (kind, key)
        for kind in KINDS.values()
        for key in (mirror.newcomers(kind.collection) if mirror else ())
    }
    keys |= {(marker.kind, marker.id) for marker in index.markers(context.exchange)}
    found = []
    for kind, key in keys:
        with suppress(store.DamagedBallotError):
            if (ballot := store.peek(context, kind, key)) and ballot.is_open:
                found.append(ballot)
    return sorted(found, key=lambda ballot: (ballot.order, ballot.id))


def _named(ballot: Ballot) -> str:
    return f"{ballot.kind.name} {quoted(ballot.topic, 100)}"


def _listed(values: list[str]) -> str:
    more = [f"{len(values) - _MOST_NAMED} more"] if len(values) > _MOST_NAMED else []
    return ", ".join([*(quoted(value, 40) for value in values[:_MOST_NAMED]), *more])
