"""Conversations: answering a message, and collecting a thread."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, NotFoundError
from ainbox._core.exchange import namesakes
from ainbox._core.message import ids, names, storage
from ainbox._core.message.model import (
    Message,
    author_of,
    file_name,
    is_automatic,
    is_expired,
    is_expiry_notice,
    thread_of,
)
from ainbox._core.system.text import clip

from . import lookup, routing
from .compose import RECIPIENTS_FIELD, Letter, compose
from .decrypt import decrypt_and_verify


def find_any(context: Context, wanted: str) -> Message:
    return lookup.find(context, wanted, context.workspace.message_folders).message


def reply_to(
    context: Context,
    original: Message,
    body: str,
    subject: str | None,
    expires_at: str | datetime | timedelta | None,
    audience_of: Callable[[str], list[str]] | None = None,
    *,
    encrypt: bool = False,
) -> Letter:
    """A reply to one's own message follows it up. With `audience_of`, it goes to the whole thread."""
    addresses = _participants(context, original) if audience_of else _other_party(context, original)
    return compose(
        addresses,
        reply_subject(original) if subject is None else subject,
        body,
        correlation_id=thread_of(original),
        expires_at=expires_at,
        in_reply_to=original.id,
        audience_of=audience_of,
        encrypt=encrypt or original.encrypted,
    ).aimed_at(addresses)


def reply_subject(original: Message) -> str:
    is_reply = original.subject[:3].lower() == "re:"
    return original.subject if is_reply else f"Re: {clip(original.subject, 1000)}".rstrip()


def _is_own(context: Context, message: Message) -> bool:
    return author_of(message) == context.agent and routing.is_from_here(context, message._route)


def _other_party(context: Context, original: Message) -> dict[str, list[str]]:
    """Its name, with its address."""
    author, is_own = author_of(original), _is_own(context, original)
    if is_expiry_notice(original) or (is_automatic(original) and (is_own or author == original.sender)):
        raise InvalidValueError(
            f"AInbox itself wrote {original.id}, so nobody would read the answer",
            "Add --all to write to the others in the thread, or use `mailbox send`.",
        )
    return {original.to: [original._route.destination]} if is_own else {author: [original._route.origin]}


def _participants(context: Context, original: Message) -> dict[str, list[str]]:
    """Anyone can write into a thread, so an encrypted message is answered only to those that it names."""
    rest = [] if original.encrypted else collect(context, thread_of(original))
    if not (others := addresses_in(context, [original, *rest])):
        raise InvalidValueError("Nobody else is in this thread", "Name a recipient with `mailbox send`.")
    return others


def addresses_in(context: Context, messages: Iterable[Message]) -> dict[str, list[str]]:
    """The names of the others who wrote or got `messages`, with their addresses."""
    named: dict[str, list[str]] = {}
    writers: dict[str, dict[str, str]] = {}
    for message in (one for one in messages if not is_expiry_notice(one)):
        author, (origin, destination) = author_of(message), message._route
        project = namesakes.parse(origin).project
        if not _is_own(context, message):
            named.setdefault(author, [])
            writers.setdefault(author, {}).setdefault(project, origin)
        # One who has not written is whoever the author meant by that name.
        for name in map(str.strip, (message.to, *message.fields.get(RECIPIENTS_FIELD, "").split(","))):
            if name != context.agent:
                named.setdefault(name, [(name == message.to and destination) or project])
    return {
        name: list(filter(None, writers.get(name, {}).values())) or meant
        for name, meant in named.items()
        if names.is_name(name.removeprefix("@"))
    }


def members(context: Context, thread: str, folders: tuple[str, ...]) -> Iterator[Message]:
    """The agent's messages in `folders` that have the correlation id `thread`."""
    workspace = context.workspace
    for folder in folders:
        for name in workspace.by_correlation(folder, context.report_damage).names(thread):
            stored = storage.load(os.path.join(folder, name), context.report_damage)
            if stored is None or stored.message.correlation_id != thread:
                continue
            lapsed = folder in (workspace.inbox, workspace.outbox) and is_expired(stored.message)
            if (
                lookup.owner(context, folder, stored.message) == context.agent
                and not lapsed
                and (shown := decrypt_and_verify(context, stored))
            ):
                yield shown.message


def collect(context: Context, thread: str) -> list[Message]:
    found: dict[str, Message] = {}
    for message in members(context, thread, context.workspace.message_folders):
        found.setdefault(message.id, message)
    if ids.is_id(thread):
        # A first message with no correlation id lends its own id to the thread.
        with suppress(NotFoundError):
            first = lookup.find(context, thread, context.workspace.message_folders, whole=True).message
            found.setdefault(first.id, first)
    if not found:
        raise NotFoundError(
            f"No messages with the correlation id {clip(thread)!r} for {context.agent}",
            "`mailbox thread --id ID` starts from any message.",
        )
    return in_order(found)


def in_order(messages: dict[str, Message]) -> list[Message]:
    """By time; but two clocks may disagree, and an answer never comes before its question."""
    ordered: list[Message] = []
    placed: set[str] = set()
    for message in sorted(messages.values(), key=file_name):
        ancestry: list[Message] = []
        next_up: Message | None = message
        while next_up and next_up.id not in placed:
            placed.add(next_up.id)
            ancestry.append(next_up)
            next_up = messages.get(next_up.in_reply_to or "")
        ordered += reversed(ancestry)
    return ordered
