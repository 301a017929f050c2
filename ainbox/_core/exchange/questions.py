"""The questions that `ask` has put and that have no answer yet: one record for each asker, with no text."""

from __future__ import annotations

import time
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from ainbox._core.message import format, ids, names
from ainbox._core.message.model import Message, Route, is_question, is_retraction, thread_of
from ainbox._core.system import clock

from .interface import Exchange
from .records import Value, amend, entries

KEPT_SECONDS = 14 * 86400
_COLLECTION = "questions"
_MOST_KEPT = 200
_ASKERS_STEPS = ("queued", "expired", "retracted")


class Question(NamedTuple):
    id: str
    asker: str
    to: str
    thread: str
    asked_at: datetime
    route: Route


def note(exchange: Exchange, step: str, messages: Sequence[Message]) -> None:
    """A question is entered before it leaves, so that its answer cannot come first."""
    by_asker: dict[str, list[Message]] = {}
    for message in messages:
        is_own = is_question(message) if step in _ASKERS_STEPS else step == "sent" and is_retraction(message)
        if is_own:
            by_asker.setdefault(message.sender, []).append(message)
        elif step in ("sent", "received") and (message.in_reply_to or message.correlation_id):
            by_asker.setdefault(message.to, []).append(message)
    for asker, concerned in by_asker.items():
        amend(exchange, _COLLECTION, asker, partial(_after, step, concerned))


def answers(message: Message, question_id: str, asked: str) -> bool:
    """Whether `message`, which is to the asker, answers the question that was put to `asked`."""
    if message.in_reply_to:
        return message.in_reply_to == question_id
    # AInbox 0.2 has no `reply`; it answers by sending with the question's id as the correlation id.
    return message.correlation_id == question_id and message.sender == asked


def unanswered(exchange: Exchange) -> list[Question]:
    """Everyone's, oldest first."""
    found = [
        Question(
            entry["id"],
            record.key,
            entry["to"],
            entry["thread"],
            clock.from_epoch(entry["at"]),
            _route(entry),
        )
        for record in exchange.records(_COLLECTION)
        if names.is_name(record.key)
        for entry in _open(record.value or {})
        if time.time() - entry["at"] < KEPT_SECONDS
    ]
    return sorted(found, key=lambda question: (question.asked_at, question.id))


def clear_old(exchange: Exchange, before: int) -> None:
    for record in exchange.records(_COLLECTION):
        if all(entry["at"] < before for entry in _open(record.value or {})):
            exchange.delete(_COLLECTION, record)


def _route(entry: Value) -> Route:
    return Route(format.address_in(entry.get("origin")))


def _open(value: Value) -> list[Value]:
    return [
        entry
        for entry in entries(value.get("open"), id=str, to=str, thread=str, at=int)
        if ids.is_id(entry["id"]) and names.is_name(entry["to"])
    ]


def _after(step: str, messages: list[Message], value: Value) -> Value:
    still_open = [entry for entry in _open(value) if not any(_ends(step, m, entry) for m in messages)]
    if step == "queued":
        still_open += [
            {"id": m.id, "to": m.to, "thread": thread_of(m), "at": int(m.sent_at.timestamp())}
            | {"origin": m._route.origin}
            for m in messages
        ]
    return {"schema": 1, **value, "open": still_open[-_MOST_KEPT:]} if still_open else {}


def _ends(step: str, message: Message, entry: Value) -> bool:
    if step in _ASKERS_STEPS:
        return bool(message.id == entry["id"])
    return answers(message, entry["id"], entry["to"])
