"""Unanswered questions as waits, and answering one in another agent's place."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ainbox._core.config import trust
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, MailboxError, NotFoundError
from ainbox._core.exchange import presence, questions
from ainbox._core.exchange.liveness import Presence
from ainbox._core.exchange.questions import Question
from ainbox._core.mail import compose, lookup, send, stand_in, sync, threads
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import ids
from ainbox._core.message.model import Message, as_announced
from ainbox._core.message.storage import ignore_damage, load
from ainbox._core.notices import quoted
from ainbox._core.system.text import clip
from ainbox._plugins.status import Wait

_MOST_SUBJECTS = 30


def waits(context: Context, records: Mapping[str, Presence]) -> Iterator[Wait]:
    for number, question in enumerate(questions.unanswered(context.exchange)):
        may_look = number < _MOST_SUBJECTS and not context.requires_signed
        subject = _subject_as_sent(question, records.get(question.asker, Presence())) if may_look else None
        named = f"{quoted(subject, 100)} ({question.id})" if subject else question.id
        yield Wait(
            waiter=question.asker,
            on=question.to,
            kind="question",
            id=question.id,
            what=f"an answer to {named}",
            since=question.asked_at,
            command=f"mailbox step-in --id {question.id} --body ANSWER",
        )


def _subject_as_sent(question: Question, asker: Presence) -> str | None:
    """Anyone can name a folder in the exchange, so only one that this user has used counts."""
    for workspace in (place.workspace for place in asker.places if place.is_local):
        if trust.settings_of(workspace) is not None:
            path = os.path.join(Workspace(workspace).sent, ids.file_name(question.asked_at, question.id))
            if os.path.realpath(path) == path and (sent := load(path, ignore_damage, header_only=True)):
                return sent.message.subject
    return None


def described(context: Context, question: Question) -> str:
    """With its subject, if this agent has the message."""
    workspace = context.workspace
    folders = (workspace.inbox, workspace.archive, workspace.outbox, workspace.sent)
    with suppress(MailboxError):
        message = lookup.find(context, question.id, folders, whole=True).message
        return quoted(as_announced(message).subject, 100)
    return question.id


def step_in(context: Context, typed: str, body: str, original: Message | None = None) -> Message:
    """The answer goes under this agent's own name, and ends the asker's wait like any other.

    With the question's `original`, it has that subject, and is sealed if that was.
    """
    start = typed.strip()
    found = [one for one in questions.unanswered(context.exchange) if start and one.id.startswith(start)]
    if not found:
        raise NotFoundError(f"No open question has the id {clip(start)!r}", "`mailbox status` lists them.")
    if len(found) > 1:
        raise InvalidValueError(f"{len(found)} ids start with {start!r}", "Give more of the id.")
    (question,) = found
    presence.announce(context)
    subject = threads.reply_subject(original) if original else f"Re: your question to {question.to}"
    encrypt = bool(original and original.encrypted)
    answer = compose.compose(
        question.asker,
        subject,
        body,
        correlation_id=question.thread,
        in_reply_to=question.id,
        encrypt=encrypt,
    )
    (message,) = send.queue(context, answer.aimed_at({question.asker: [question.route.origin]}))
    sync.push_if_possible(context)
    tell_asked(context, question, body, original)
    return message


def tell_asked(context: Context, question: Question, answer: str, original: Message | None = None) -> None:
    """Call it after answering a question. If that was put to another agent, it then owes nothing."""
    if question.to == context.agent or presence.departed(context, [question.to]):
        return
    encrypt = bool(original and original.encrypted)
    subject = (
        original.subject if original else _subject_as_sent(question, presence.of(context, question.asker))
    )
    with context.warn_on_error(f"{question.to} was not told that the question is answered"):
        send.queue(context, stand_in.note_for(question, subject, answer, encrypt=encrypt))
        sync.push_if_possible(context)
