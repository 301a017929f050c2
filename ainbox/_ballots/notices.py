"""Ballots that await an agent's vote, and open blocking motions, as notices."""

from __future__ import annotations

from ainbox._core.context import Context
from ainbox._core.notices import PREVIEW_LENGTH, Notice, Triggers
from ainbox._core.system import clock
from ainbox._core.system.text import clip

from . import index, listing, roles, rules, wording
from .legacy import MOST_FOLDERS_WATCHED
from .model import KINDS, MOTION, Ballot

_UNAVAILABLE = "Ballots cannot be checked"


def notices(context: Context) -> list[Notice]:
    now = clock.now()
    with context.warn_on_error(_UNAVAILABLE):
        # Looking at an overdue ballot ends it and sends its outcome, whoever looks.
        found = listing.unfinished(
            context,
            list(KINDS.values()),
            lambda ballot: _concerns(context, ballot) or rules.is_overdue(ballot, now),
        )
        found.report_damage()
        each = (_notice(context, ballot) for ballot in reversed(found.ballots) if ballot.is_open)
        return [notice for notice in each if notice]
    return []


def triggers(context: Context) -> Triggers:
    collections = tuple(kind.collection for kind in KINDS.values())
    with context.warn_on_error(_UNAVAILABLE):
        mirror, paths = context.exchange.mirror, []
        ballots = [ballot for marker in index.markers(context.exchange) if (ballot := marker.opened)]
        concerning = [ballot for ballot in ballots if _concerns(context, ballot)]
        newest = sorted(concerning, key=lambda ballot: ballot.order)[-MOST_FOLDERS_WATCHED:]
        for kind in KINDS.values():
            keys = [ballot.id for ballot in newest if ballot.kind is kind]
            # AInbox 0.2 tells the participants of a new ballot by mail; only a motion concerns others.
            if mirror and (keys or kind is MOTION):
                paths += mirror.watch_paths(kind.collection, keys)
        due = min((ballot.deadline for ballot in ballots if ballot.deadline), default=None)
        return Triggers(paths=tuple(paths), collections=collections, due=due)
    return Triggers(collections=collections, due=clock.now())


def _concerns(context: Context, ballot: Ballot) -> bool:
    return bool(ballot.blocked_scope) or context.agent in (ballot.creator, *ballot.participants)


def _notice(context: Context, ballot: Ballot) -> Notice | None:
    if roles.owes_vote(context, ballot):
        kind, summary = "ballot", f"{ballot.kind.label} awaits your vote: {ballot.topic}"
        choices = (
            f" (one of: {', '.join(ballot.choices_for(context.agent))})" if ballot.kind.choices_field else ""
        )
        preview = wording.vote_command(ballot) + choices
    elif ballot.blocked_scope:
        kind, summary = "gate", f"Motion blocks {ballot.blocked_scope}: {ballot.topic}"
        preview = f"Yet to vote: {', '.join(ballot.remaining_voters)}"
    else:
        return None
    return Notice(
        key=ballot.address,  # The same after the agent's vote, which is no news to it.
        kind=kind,
        sender=ballot.creator,
        summary=summary,
        command=wording.show_command(ballot),
        at=ballot.created_at,
        preview=clip(preview, PREVIEW_LENGTH),
    )
