"""How messages are printed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

from ainbox._api import context_of
from ainbox._cli import output, page
from ainbox._cli.invocation import Invocation
from ainbox._core.config import host_sessions
from ainbox._core.errors import NotFoundError, TimedOutError
from ainbox._core.mail import lookup, send
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import format
from ainbox._core.message.model import Message, file_name, full_json, is_expired, is_from_person
from ainbox._core.system import clock
from ainbox._core.system.text import clip, inert_line

_LISTED_LENGTH = 200
_NAMES_SHOWN = 20


def _start(message: Message) -> str:
    """The signature's status comes before any of the sender's text, which could imitate it."""
    protection = ",".join(filter(None, [message.signature, "encrypted" * message.encrypted]))
    standing = "(the person in charge)" * is_from_person(message)
    return "  ".join(filter(None, [message.id, clock.format_time(message.sent_at), protection, standing]))


def one_line(message: Message) -> str:
    line = f"{_start(message)}  from {clip(message.sender, _LISTED_LENGTH)}"
    line += f": {clip(message.subject, _LISTED_LENGTH)}"
    if message.correlation_id:
        line += f"  [{clip(message.correlation_id, _LISTED_LENGTH)}]"
    return inert_line(line)


def deliveries(workspace: Workspace, messages: list[Message]) -> list[str]:
    """Whom new mail went to: a line for each state that it is in."""
    by_state: dict[str, dict[str, None]] = {}
    for message in messages:
        state = "queued" if send.is_queued(workspace, message) else "delivered"
        if os.path.exists(os.path.join(workspace.retracted_sent, file_name(message))):  # By its send key.
            state = "retracted"
        by_state.setdefault("expired" if is_expired(message) else state, {})[message.to] = None
    return [inert_line(f"To {listed(list(names))}: {state}.") for state, names in by_state.items()]


def listed(names: list[str]) -> str:
    rest = len(names[_NAMES_SHOWN:])
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {rest} more" * bool(rest)


def conversation(messages: list[Message]) -> str:
    """The sender's copies of a broadcast are shown as one."""
    alike = groupby(
        messages, lambda m: (m.sender, m.subject, m.body, m.signature, m.fields.get("recipients") or m.id)
    )
    return "\n".join(_in_thread(copies) for _, run in alike for copies in _split_repeats(list(run)))


def _split_repeats(run: list[Message]) -> list[list[Message]]:
    return [run] if len({message.to for message in run}) == len(run) else [[message] for message in run]


def _in_thread(copies: list[Message]) -> str:
    """The body is quoted, so that no line of it can pass for the start of another message."""
    message, recipients = copies[0], ", ".join(copy.to for copy in copies)
    heading = f"{_start(message)}  {message.sender} -> {recipients}"
    quoted = "".join(f"> {line}\n" for line in message.body.splitlines())
    return inert_line(f"{heading}: {message.subject}") + f"\n{quoted}"


def show_message(invocation: Invocation, message: Message) -> None:
    """A script may be reading, so nothing is cut, even where a host will do that."""
    text = format.render(message)
    if not invocation._json and host_sessions.is_inside_one() and page.size(text) > page.LIMIT:
        output.note(f"This message is long, and your host may cut it. {full_text_hint(invocation, message)}")
    invocation._show(text, full_json(message), exact=True)


def full_text_hint(invocation: Invocation, message: Message) -> str:
    context = context_of(invocation.mailbox)
    name = lookup.find(context, message.id, (context.workspace.inbox, context.workspace.archive)).name
    return inert_line(lookup.where_to_read(context, message, name))


def point_to_next(invocation: Invocation) -> None:
    """For a command that has found no mail."""
    from ainbox._plugins.notices import what_else_awaits  # Only then are notices needed.

    if hint := what_else_awaits(invocation.mailbox):
        output.note(hint)


@contextmanager
def pointing_to_next(invocation: Invocation) -> Iterator[None]:
    try:
        yield
    except (NotFoundError, TimedOutError):
        point_to_next(invocation)
        raise
