"""Telling an agent that a question to it was answered in its place, so that it owes nothing."""

from __future__ import annotations

from collections.abc import Iterable

from ainbox._core.context import Context
from ainbox._core.exchange import namesakes
from ainbox._core.exchange.questions import Question
from ainbox._core.message import ids
from ainbox._core.message.model import Message, is_question
from ainbox._core.shown import Shown, mail_key
from ainbox._core.system import clock
from ainbox._core.system.text import clip

from .compose import Letter, compose

_LONGEST_ANSWER = 700
"""With the rest of the note, that is short enough for a hook to show whole."""


def note_for(question: Question, subject: str | None, answer: str, *, encrypt: bool) -> Letter:
    letter = compose(
        question.to,
        f"Answered in your place: {clip(subject or question.id, 90)}",
        f"I answered {question.asker}'s question {question.id}, so you need not. My answer:\n"
        + clip(answer, _LONGEST_ANSWER),
        correlation_id=question.thread,
        in_reply_to=question.id,
        encrypt=encrypt,
    )
    letter = letter._replace(cause=(_key(question.id), clock.now()))
    return letter.aimed_at({question.to: [namesakes.parse(question.route.origin).project]})


def apply(context: Context, pulled: Iterable[Message]) -> None:
    """A note's id says what it is, since that can be read while it is sealed."""
    answered = [
        mail_key(one.in_reply_to)
        for one in pulled
        if one.in_reply_to and one.id == ids.derived_id(one.sender, one.to, _key(one.in_reply_to))
    ]
    if answered:
        Shown(context, "stand-in").add(answered)


def is_answered(context: Context, message: Message) -> bool:
    return is_question(message) and mail_key(message.id) in Shown(context, "stand-in")


def _key(question_id: str) -> str:
    return f"answer in place to {question_id}"
