"""Threads as the page lists and opens them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ainbox._core.mail.compose import RECIPIENTS_FIELD
from ainbox._core.mail.team_mail import Copy, TeamMail, by_send
from ainbox._core.message import names
from ainbox._core.message.model import (
    OWN_SENDERS,
    Message,
    author_of,
    file_name,
    is_expiry_notice,
    is_retraction,
    thread_of,
)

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
    omitted: int = 0
    """Of a run's messages."""
    thread: str = ""
    """Empty for a run."""
    addressees: Sequence[Addressee] = ()
    """What a reply can go to, the likeliest first."""
    last: str = ""
    """The id of the last message, up to which an action counts."""
    has_unread: bool = False
    is_encrypted: bool = False
    earlier: str = ""
    """The id of the message before these, if there is one."""
    later: str = ""


def recent(mail: TeamMail, unread: Iterable[Message]) -> list[Row]:
    unread_in, rows = set(map(thread_of, unread)), []
    for thread, places in mail.recent_threads():
        first, last = (next(mail.first_copies(order), None) for order in (places[::-1], places))
        if first and last:
            rows.append(_row(first.message, last.message, {"thread": thread}, is_unread=thread in unread_in))
        if len(rows) == LISTED:
            break
    return rows


def unread_rows(unread: Iterable[Message]) -> list[Row]:
    """One for each thread. Give the newest first."""
    threads: dict[str, list[Message]] = {}
    for message in unread:
        threads.setdefault(thread_of(message), []).append(message)
    return [
        _row(some[-1], some[0], {"thread": thread, "at": some[-1].id}, is_unread=True)
        for thread, some in threads.items()
    ]


def _row(first: Message, last: Message, opens: dict[str, str], *, is_unread: bool) -> Row:
    """`first` is the earliest that is at hand, which in a long thread is a reply."""
    to = last.fields.get(RECIPIENTS_FIELD, last.to)
    subject = _title([first, last])
    subject = subject.removeprefix("Re: ") if first.in_reply_to else subject
    return Row(opens, subject, last.sender, to, last.sent_at, last.body, is_unread)


def transcript(mail: TeamMail, thread: str, at: str, me: str, open_questions: Collection[str]) -> Transcript:
    """Of a long thread, the end, or the part around the message with the id `at`."""
    copies, earlier, later = mail.excerpt(thread, LONGEST_THREAD, at, LONGEST_THREAD // 2)
    messages = [copy.message for copy in copies]
    title = messages[0].subject if messages else ""
    return Transcript(
        _title(messages) if messages else title,
        list(_entries(copies, title, at, open_questions)),
        thread=thread,
        addressees=_addressees(messages, me, open_questions),
        last=max(messages, key=file_name).id if messages else "",
        has_unread=any(copy.is_for_me for copy in copies),
        is_encrypted=any(message.encrypted for message in messages),
        earlier=earlier,
        later=later,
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


def _entries(copies: Sequence[Copy], title: str, at: str, open_questions: Collection[str]) -> Iterator[Entry]:
    retracted = {(one.sender, one.in_reply_to) for one, *_ in copies if is_retraction(one)}
    for alike in by_send(copies):
        message = next((copy.message for copy in alike if copy.message.id == at), alike[0].message)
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
