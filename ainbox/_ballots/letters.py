"""The mail that a ballot causes. Sending either kind again, after a crash or in a race, adds nothing."""

from __future__ import annotations

from .._core import clock, ids, pushing, sending
from .._core.letter import compose
from .._core.message import Message
from .._core.names import is_name
from .._core.session import Session
from .._core.text import clip, inert_line
from . import wording
from .model import Ballot

ANNOUNCER = "mailbox-ballots"
_LONGEST_TOPIC = 2_000
_LONGEST_BODY = 1_000_000


def invite(session: Session, ballot: Ballot) -> None:
    if ballot.participants:
        body = wording.invitation(ballot)
        letter = compose(ballot.participants, _subject(ballot), body, correlation_id=ballot.address)
        sending.queue(session, letter, f"invitation to {ballot.address}")
        pushing.push_if_possible(session)


def announce(session: Session, ballot: Ballot) -> None:
    """Made of the record alone, so that it is the same message whoever sees the ballot end."""
    ended_at = clock.parse_time((ballot.outcome or {})["at"])
    body = clip(wording.report(ballot), _LONGEST_BODY)
    concerned = dict.fromkeys([ballot.creator, *(ballot.participants or ballot.voters)])
    session.exchange.publish(
        [
            Message(
                # Such an id sorts last in its second, and so after the invitation.
                id="ff" + ids.derived_id("outcome", ballot.address, name)[2:],
                to=name,
                sender=ANNOUNCER,
                subject=_subject(ballot),
                sent_at=max(ended_at, ballot.created_at),
                correlation_id=ballot.address,
                fields={"message_type": "outcome"},
                body=body,
            )
            for name in concerned
            if is_name(name)
        ]
    )


def _subject(ballot: Ballot) -> str:
    return f"{ballot.kind.label} {ballot.status}: {inert_line(clip(ballot.topic, _LONGEST_TOPIC))}".rstrip()
