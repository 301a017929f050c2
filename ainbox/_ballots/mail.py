"""The mail that a ballot causes. Sending either kind again, after a crash or in a race, adds nothing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ainbox._core.context import Context
from ainbox._core.errors import Malformed
from ainbox._core.exchange import presence
from ainbox._core.mail import send, sync
from ainbox._core.mail.compose import RECIPIENTS_FIELD, compose, listed_recipients
from ainbox._core.mail.inbox import Inbox
from ainbox._core.message import ids
from ainbox._core.message.format import address_in
from ainbox._core.message.model import CREATOR_FIELD, SIGNATURE_FIELD, Message, Route
from ainbox._core.message.names import is_name
from ainbox._core.system import clock
from ainbox._core.system.text import clip, inert_line

from . import record, signatures, wording
from .model import KINDS, Ballot

_SENDER = "mailbox-ballots"
_LONGEST_TOPIC = 2_000
_LONGEST_BODY = 1_000_000


def invite(context: Context, ballot: Ballot) -> None:
    if ballot.participants and not signatures.is_forged(context, ballot):
        body = wording.invitation(ballot)
        to = ballot.participants
        fields = {"message_type": "invitation", **_everyone(to)}
        letter = compose(to, _subject(ballot), body, correlation_id=ballot.address, fields=fields)
        send.queue(context, letter._replace(is_public=True), f"invitation to {ballot.address}")
        sync.push_if_possible(context)


def is_invitation(ballot: Ballot, message: Message) -> bool:
    """AInbox 0.2 marks its invitations by their subject alone."""
    is_marked = message.fields.get("message_type") == "invitation"
    has_subject = message.subject == f"{ballot.kind.label} open: {ballot.topic}"
    return message.sender == ballot.creator and not message.in_reply_to and (is_marked or has_subject)


def archive_invitation(context: Context, ballot: Ballot) -> None:
    """For an agent that has voted. A vote pulls no mail, so an invitation that comes later is only silent."""
    with context.ignoring_errors():
        inbox = Inbox(context)
        for stored in inbox.unread(thread=ballot.address):
            if is_invitation(ballot, stored.message):
                inbox.take(stored, lambda _: None)


def announce(context: Context, ballot: Ballot) -> None:
    context.exchange.publish([_routed(context, ballot, outcome) for outcome in _outcomes(ballot)])


def outcomes_for(context: Context, agent: str, ballots: Iterable[Ballot]) -> list[Message]:
    ended = (ballot for ballot in ballots if ballot.outcome)
    return [_routed(context, ballot, one) for ballot in ended for one in _outcomes(ballot) if one.to == agent]


def _routed(context: Context, ballot: Ballot, outcome: Message) -> Message:
    """With `require_signed`, 0.3.0 would take an outcome that has a route, or other words, for a forgery."""
    if not any(place.project_id for place in presence.of(context, outcome.to).places):
        return _in_words_of_0_3(outcome) if SIGNATURE_FIELD in ballot.definition else outcome
    acted_at = {vote["voter"]: address_in(vote.get("origin")) for vote in ballot.votes}
    acted_at[ballot.creator] = ballot.route.origin
    return replace(outcome, _route=Route(ballot.route.origin, acted_at.get(outcome.to, "")))


def _in_words_of_0_3(outcome: Message) -> Message:
    return replace(outcome, body=outcome.body.replace("\nClosed by ", "\nThe close was forced by "))


def is_genuine_outcome(context: Context, message: Message) -> bool:
    """Nobody signs an outcome, so it is compared with the one that the signed acts give."""
    if message.sender != _SENDER:
        return False
    kind_name, _, ballot_id = (message.correlation_id or "").partition(":")
    stored = (
        kind_name in KINDS
        and ids.is_id(ballot_id)
        and context.exchange.get(KINDS[kind_name].collection, ballot_id)
    )
    try:
        ballot = record.read(KINDS[kind_name], ballot_id, stored.value) if stored else None
    except Malformed:
        return False
    if ballot is None or ballot.is_open or signatures.why_void(context, ballot):
        return False
    as_sent = replace(message, received_at=None, read_at=None, body=message.body.rstrip())
    return signatures.verified_only(context, ballot, clock.now()) == ballot and any(
        as_sent == replace(worded, body=worded.body.rstrip())
        for outcome in _outcomes(ballot)
        for worded in (outcome, _in_words_of_0_3(outcome))
    )


def _outcomes(ballot: Ballot) -> list[Message]:
    """Made of the record alone, so that each is the same message whoever sees the ballot end."""
    ended_at = clock.parse_time((ballot.outcome or {})["at"])
    body = clip(f"{wording.headline(ballot)}\n\n{wording.report(ballot)}", _LONGEST_BODY)
    concerned = list(
        filter(is_name, dict.fromkeys([ballot.creator, *(ballot.participants or ballot.voters)]))
    )
    creator = {CREATOR_FIELD: ballot.creator} if is_name(ballot.creator) else {}
    return [
        Message(
            # Such an id sorts last in its second, and so after the invitation.
            id="ff" + ids.derived_id("outcome", ballot.address, name)[2:],
            to=name,
            sender=_SENDER,
            subject=_subject(ballot),
            sent_at=max(ended_at, ballot.created_at),
            correlation_id=ballot.address,
            fields={"message_type": "outcome", **creator, **_everyone(concerned)},
            body=body,
        )
        for name in concerned
    ]


def _everyone(to: list[str]) -> dict[str, str]:
    """For `reply --all`."""
    listed = listed_recipients(to) if len(to) > 1 else None
    return {RECIPIENTS_FIELD: listed} if listed else {}


def _subject(ballot: Ballot) -> str:
    return f"{ballot.kind.label} {ballot.status}: {inert_line(clip(ballot.topic, _LONGEST_TOPIC))}".rstrip()
