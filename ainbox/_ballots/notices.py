"""Ballots that await an agent's vote or its close, and open blocking motions, as notices."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.message import ids
from ainbox._core.message.model import Message, is_automatic
from ainbox._core.notices import PREVIEW_LENGTH, Notice, Triggers
from ainbox._core.shown import once
from ainbox._core.system import clock
from ainbox._core.system.text import clip
from ainbox._plugins.replies import ReplyTarget

from . import UNAVAILABLE, index, listing, mail, roles, rules, store, wording
from .legacy import MOST_FOLDERS_WATCHED
from .model import ACCEPTED, KINDS, MOTION, Ballot


def notices(context: Context) -> list[Notice]:
    now = clock.now()
    # Looking at an overdue ballot ends it and sends its outcome, whoever looks.
    found = listing.unfinished(
        context,
        list(KINDS.values()),
        lambda ballot: _concerns(context, ballot) or rules.is_overdue(ballot, now),
    )
    found.report_damage()
    each = (_notice(context, ballot) for ballot in reversed(found.ballots) if ballot.is_open)
    return [notice for notice in each if notice]


def triggers(context: Context) -> Triggers:
    collections = tuple(kind.collection for kind in KINDS.values())
    with context.warn_on_error(UNAVAILABLE):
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
    about = partial(
        Notice,
        key=ballot.address,
        id=ballot.id,
        sender=ballot.creator,
        command=wording.show_command(ballot),
        at=ids.exact_time(ballot.created_at, ballot.id),
    )
    if roles.owes_vote(context, ballot):
        choices = (
            f" (one of: {', '.join(ballot.choices_for(context.agent))})" if ballot.kind.choices_field else ""
        )
        due = about(
            kind="ballot",
            summary=f"{ballot.kind.label} awaits your vote: {ballot.topic}",
            preview=clip(wording.vote_command(ballot) + choices, PREVIEW_LENGTH),
            rank="awaited",
        )
        vote = replace(
            due,
            kind="vote",
            summary=ballot.topic,
            body=wording.terms_of_vote(ballot, context.agent),
            command=wording.vote_command(ballot),
        )
        return replace(due, handling=partial(once, context, vote))
    if roles.is_to_close(context, ballot):
        return about(
            key=f"{ballot.address}:tally",
            kind="tally",
            sender=None,
            summary=f"All have voted in your {ballot.kind.name}: {ballot.topic}",
            preview=clip(wording.result(ballot), PREVIEW_LENGTH),
            body=wording.votes_so_far(ballot),
            command=wording.close_command(ballot),
            rank="awaited",
        )
    has_acted = roles.is_creator(context, ballot) or roles.is_participant(context, ballot)
    if not ballot.blocked_scope or has_acted:
        return None
    return about(
        kind="gate",
        summary=f"Motion blocks {ballot.blocked_scope}: {ballot.topic}",
        preview=clip(f"Yet to vote: {', '.join(ballot.remaining_voters)}", PREVIEW_LENGTH),
    )


def is_redundant(context: Context, message: Message) -> bool:
    """An invitation, for which the ballot's notice or outcome stands; and the outcome of one's own act."""
    ballot = _ballot_of(context, message)
    with context.ignoring_errors():
        if ballot and is_automatic(message):
            return roles.has_ended(context, ballot)
        return bool(ballot and mail.is_invitation(ballot, message) and roles.is_participant(context, ballot))
    return False


def retold_outcome(context: Context, message: Message, notice: Notice) -> Notice:
    """With the result only once, and with the gate that its creator can now try."""
    notice = replace(notice, body=wording.without_headline(message.body))
    ballot = _ballot_of(context, message)
    if ballot and ballot.status == ACCEPTED and ballot.blocked_scope and roles.is_creator(context, ballot):
        return replace(notice, command=wording.gate_command(ballot))
    return notice


def _ballot_of(context: Context, message: Message) -> Ballot | None:
    kind_name, _, ballot_id = (message.correlation_id or "").partition(":")
    with context.ignoring_errors():
        if kind_name in KINDS and ids.is_id(ballot_id):
            stored = context.exchange.get(KINDS[kind_name].collection, ballot_id)
            return store.parsed(KINDS[kind_name], stored) if stored else None
    return None


def reply_targets(context: Context, prefix: str) -> list[ReplyTarget]:
    """A reply would look like a vote and count as none, so it is refused with the command that votes."""

    def refuse(ballot: Ballot, body: str, send_key: str | None) -> Message:
        raise InvalidValueError(
            f"{ballot.id} is a ballot, and a reply is no vote",
            f"Vote with `{wording.vote_command(ballot)}`, or write to {ballot.creator} with `mailbox send`.",
        )

    with context.ignoring_errors():
        opened = [marker.opened for marker in index.markers(context.exchange) if marker.id.startswith(prefix)]
        own = [ballot for ballot in opened if ballot and context.agent in ballot.participants]
        return [ReplyTarget(id=ballot.id, send=partial(refuse, ballot)) for ballot in own]
    return []
