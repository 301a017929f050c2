"""Threads as the page lists and opens them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from ainbox._core.mail.compose import RECIPIENTS_FIELD
from ainbox._core.message import names
from ainbox._core.message.model import (
    OWN_SENDERS,
    Message,
    author_of,
    is_expiry_notice,
    is_retraction,
    thread_of,
)

from .team_mail import Copy, TeamMail

LISTED = 40
LONGEST_THREAD = 200


class Row(NamedTuple):
    """A thread, or a hit of a search, in a list."""

    opens: dict[str, str]
    subject: str
    sender: str
    to: str
    at: datetime
    preview: str
    is_unread: bool = False
    anchor: str = ""
    """The message to show first."""


class Entry(NamedTuple):
    """A message in an open thread or run."""

    id: str
    sender: str
    to: str
    at: datetime
    body: str
    subject: str = ""
    marks: tuple[str, ...] = ()
    is_retractable: bool = False


class Addressee(NamedTuple):
    name: str
    question: Message | None
    """The open question that a reply would answer."""


class Transcript(NamedTuple):
    title: str
    entries: list[Entry]
    omitted: int
    thread: str = ""
    """Empty for a run."""
    addressees: Sequence[Addressee] = ()
    """What a reply can go to, the likeliest first."""
    last: str = ""
    """The id of the last message, up to which an action counts."""
    has_unread: bool = False
    is_encrypted: bool = False


def recent(mail: TeamMail, unread: Iterable[Message]) -> list[Row]:
    unread_in = set(map(thread_of, unread))
    rows = (row_of(mail, thread, is_unread=thread in unread_in) for thread in mail.recent_threads())
    return list(islice(filter(None, rows), LISTED))


def row_of(mail: TeamMail, thread: str, *, is_unread: bool) -> Row | None:
    places = mail.places(thread)
    first, last = (
        next(filter(None, (mail.first_copy(*place) for place in order)), None)
        for order in (places, places[::-1])
    )
    if not (first and last):
        return None
    message = last.message
    to = message.fields.get(RECIPIENTS_FIELD, message.to)
    subject = _title([first.message, message])
    return Row({"thread": thread}, subject, message.sender, to, message.sent_at, message.body, is_unread)


def transcript(mail: TeamMail, thread: str, me: str, open_questions: Collection[str]) -> Transcript:
    copies = mail.thread(thread, LONGEST_THREAD)
    messages = [copy.message for copy in copies]
    title = messages[0].subject if messages else ""
    return Transcript(
        _title(messages) if messages else title,
        list(_entries(copies, title, open_questions)),
        max(0, len(mail.places(thread)) - LONGEST_THREAD),
        thread,
        _addressees(messages, me, open_questions),
        messages[-1].id if messages else "",
        any(copy.is_for_me for copy in copies),
        any(message.encrypted for message in messages),
    )


def others_in(messages: Sequence[Message], me: str) -> list[str]:
    """The latest to have written first."""
    letters = [message for message in reversed(messages) if not is_expiry_notice(message)]
    named = [*map(author_of, letters), *(message.to for message in letters)]
    return [name for name in dict.fromkeys(named) if name != me and names.is_name(name)]


def _title(messages: Sequence[Message]) -> str:
    """The first subject, unless a ballot's outcome has made that untrue."""
    outcomes = (one for one in messages if one.fields.get("message_type") == "outcome")
    return next((one for one in outcomes if one.sender in OWN_SENDERS), messages[0]).subject


def _addressees(messages: Sequence[Message], me: str, open_questions: Collection[str]) -> list[Addressee]:
    """Each open question is one. The oldest come first, so that a new one does not take their place."""
    others = others_in(messages, me)
    asked = [one for one in messages if one.id in open_questions and one.sender in others]
    told = {author_of(one) for one in messages if one not in asked}
    only_asking = {one.sender for one in asked} - told
    return [
        *(Addressee(one.sender, one) for one in sorted(asked, key=lambda one: one.to != me)),
        *(Addressee(name, None) for name in others if name not in only_asking),
    ]


def _entries(copies: Sequence[Copy], title: str, open_questions: Collection[str]) -> Iterator[Entry]:
    retracted = {(one.sender, one.in_reply_to) for one, *_ in copies if is_retraction(one)}
    for alike in _broadcasts_together(copies):
        message = alike[0].message
        is_retracted = (message.sender, message.id) in retracted
        states = {copy.state for copy in alike}
        marks = (
            "open question" * (message.id in open_questions),
            "retracted" * is_retracted,
            message.signature,
            "encrypted" * message.encrypted,
            states.pop() if len(states) == 1 else f"{sum(c.state == 'read' for c in alike)} read",
        )
        yield Entry(
            message.id,
            message.sender,
            ", ".join(copy.message.to for copy in alike),
            message.sent_at,
            message.body,
            "" if message.subject in (title, f"Re: {title}") else message.subject,
            tuple(filter(None, marks)),
            not (is_retracted or is_retraction(message)),
        )


def _broadcasts_together(copies: Sequence[Copy]) -> list[list[Copy]]:
    def text_of(message: Message) -> tuple[object, ...]:
        audience = message.fields.get(RECIPIENTS_FIELD) or message.id
        return message.sender, message.subject, message.body, message.signature, audience

    runs: list[list[Copy]] = []
    for copy in copies:
        earlier = [other.message for other in runs[-1]] if runs else []
        if (
            earlier
            and text_of(earlier[0]) == text_of(copy.message)
            and all(other.to != copy.message.to for other in earlier)
        ):
            runs[-1].append(copy)
        else:
            runs.append([copy])
    return runs
