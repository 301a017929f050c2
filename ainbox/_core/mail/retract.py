"""Retracting one's own message. `retractions.py` has what the recipient does."""

from __future__ import annotations

import os
from datetime import timedelta

from ainbox._core.config import kept
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, NotFoundError
from ainbox._core.exchange import questions, receipts
from ainbox._core.message import ids, storage
from ainbox._core.message.model import (
    Message,
    file_name,
    is_retraction,
    retraction_key,
    thread_of,
    without_person_mark,
)
from ainbox._core.system import clock, files
from ainbox._core.system.text import clip

from . import lookup, routing, send, sync, threads
from .compose import RECIPIENTS_FIELD, Letter, compose

_CLOCK_SKEW_SECONDS = 3600
_MICROSECONDS_PER_SEND = 1000


def retract(context: Context, typed: str) -> list[Message]:
    """Returns every copy. A repeat completes what a crash has interrupted, and adds nothing."""
    workspace = context.workspace
    copies = _copies(context, _own_message(context, typed))
    with context.ignoring_errors():
        questions.note(context.exchange, "retracted", copies)
    with workspace.lock("push"):
        for copy in copies:
            if _is_in(copy, workspace.outbox) and not _has_left(context, copy):
                _put_away(context, copy)
    if gone_out := [copy for copy in copies if _is_in(copy, workspace.outbox, workspace.sent)]:
        send.queue_all(context, [(_retraction(copy), retraction_key(copy.id)) for copy in gone_out])
        with workspace.lock("push"):
            for copy in gone_out:
                _put_away(context, copy)
    if gone_out or is_pending(context):
        sync.push_if_possible(context)
    return copies


def is_pending(context: Context) -> bool:
    """Whether a retraction is still in the outbox."""
    outbox = context.workspace.outbox
    paths = (
        os.path.join(outbox, name) for name in filter(storage.is_message_name, files.list_folder(outbox))
    )
    queued = (storage.load(path, storage.ignore_damage, header_only=True) for path in paths)
    return any(is_retraction(stored.message) for stored in queued if stored)


def _own_message(context: Context, typed: str) -> Message:
    workspace = context.workspace
    try:
        stored = lookup.find(context, typed, (workspace.outbox, workspace.sent, workspace.retracted_sent))
    except NotFoundError:
        raise NotFoundError(
            f"{context.agent} has sent no mail {clip(typed)!r} from here",
            "Only its sender can retract it, in the workspace that it was sent from.",
        ) from None
    if is_retraction(stored.message):
        raise InvalidValueError("A retraction cannot be retracted", "Send the message again.")
    return stored.message


def _copies(context: Context, message: Message) -> list[Message]:
    """Those of one broadcast have the same text, and were stamped a microsecond apart."""
    if RECIPIENTS_FIELD not in message.fields:
        return [message]
    workspace = context.workspace
    folders = (workspace.outbox, workspace.sent, workspace.retracted_sent)
    alike = {
        one.id: one
        for one in threads.members(context, thread_of(message), folders)
        if _content(one) == _content(message)
    }
    alike[message.id] = message
    span = max(len(alike), _MICROSECONDS_PER_SEND)
    return sorted(
        (one for one in alike.values() if abs(_moment(one) - _moment(message)) < span), key=file_name
    )


def _content(message: Message) -> object:
    return message.subject, message.body, without_person_mark(message).fields


def _moment(message: Message) -> int:
    return int(message.sent_at.timestamp()) * 1_000_000 + ids.microsecond_in(message.id)


def _is_in(message: Message, *folders: str) -> bool:
    return any(files.is_taken(os.path.join(folder, file_name(message))) for folder in folders)


def _has_left(context: Context, message: Message) -> bool:
    """For mail in the outbox, which a push that was killed may have published."""
    if _is_in(message, context.workspace.sent):
        return True
    with context.ignoring_errors():
        since = message.sent_at.timestamp() - _CLOCK_SKEW_SECONDS
        return context.exchange.holds(message) or any(
            message.id in entry["ids"].get(message.sender, "").split()
            for entry in receipts.log_of(context.exchange, message.to, since)
        )
    return False


def _retraction(original: Message) -> Letter:
    """It reads as plain mail too, since 0.3.0 shows it as such."""
    letter = compose(
        original.to,
        f"Retracted: {clip(original.subject, 1000)}".rstrip(),
        f"I retract my message {original.id}. Do not act on it.",
        correlation_id=thread_of(original),
        in_reply_to=original.id,
        encrypt=original.encrypted,
        urgent=True,
    )
    after_it = max(clock.now(), original.sent_at + timedelta(seconds=1))
    letter = letter._replace(cause=(retraction_key(original.id), after_it))
    return letter.aimed_at({original.to: [original._route.destination]})


def _put_away(context: Context, message: Message) -> None:
    """So that nothing pushes, sends again or shows it."""
    workspace = context.workspace
    kept.forget_mail(routing.own_project(context), [file_name(message)])
    for folder in (workspace.outbox, workspace.sent):
        if files.is_taken(path := os.path.join(folder, file_name(message))):
            files.move(path, workspace.retracted_sent)
