"""Unanswered questions as waits, and answering one in another agent's place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from .._core import lookup, presence, questions
from .._core.announcements import quoted
from .._core.errors import InvalidValueError, MailboxError, NotFoundError
from .._core.message import Message, as_announced
from .._core.questions import Question
from .._core.session import Session
from .._core.standing import Wait
from .._core.text import clip


def waits(session: Session) -> Iterator[Wait]:
    for question in questions.unanswered(session.exchange):
        yield Wait(
            waiter=question.asker,
            on=question.to,
            kind="question",
            id=question.id,
            what=f"an answer to {question.id}",
            since=question.asked_at,
            command=f"mailbox step-in --id {question.id} --body ANSWER",
        )


def described(session: Session, question: Question) -> str:
    """With its subject, if this agent has the message."""
    workspace = session.workspace
    folders = (workspace.inbox, workspace.archive, workspace.outbox, workspace.sent)
    with suppress(MailboxError):
        message = lookup.find(session, question.id, folders, whole=True).message
        return quoted(as_announced(message).subject, 100)
    return question.id


def step_in(session: Session, typed: str, body: str) -> Message:
    """The answer goes under this agent's own name, and ends the asker's wait like any other."""
    from .._core import letter, pushing, sending

    start = typed.strip()
    found = [one for one in questions.unanswered(session.exchange) if start and one.id.startswith(start)]
    if not found:
        raise NotFoundError(f"No open question has the id {clip(start)!r}", "`mailbox status` lists them.")
    if len(found) > 1:
        raise InvalidValueError(f"{len(found)} ids start with {start!r}", "Give more of the id.")
    (question,) = found
    presence.announce(session)
    subject = f"Re: your question to {question.to}"
    answer = letter.compose(
        question.asker, subject, body, correlation_id=question.thread, in_reply_to=question.id
    )
    (message,) = sending.queue(session, answer)
    pushing.push_if_possible(session)
    return message
