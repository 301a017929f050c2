"""How messages are printed."""

from __future__ import annotations

from .._cli.invocation import Invocation
from .._core import clock, message_format
from .._core.message import Message, full_json
from .._core.text import clip, inert_line

_LISTED_LENGTH = 200


def one_line(message: Message) -> str:
    line = f"{message.id}  {clock.format_time(message.sent_at)}  from {clip(message.sender, _LISTED_LENGTH)}"
    line += f": {clip(message.subject, _LISTED_LENGTH)}"
    if message.correlation_id:
        line += f"  [{clip(message.correlation_id, _LISTED_LENGTH)}]"
    return inert_line(line)


def in_thread(message: Message) -> str:
    """The body is quoted, so that no line of it can pass for the start of another message."""
    heading = f"{message.id}  {clock.format_time(message.sent_at)}  {message.sender} -> {message.to}"
    quoted = "".join(f"> {line}\n" for line in message.body.splitlines())
    return inert_line(f"{heading}: {message.subject}") + f"\n{quoted}"


def show_whole(invocation: Invocation, message: Message) -> None:
    invocation.show(message_format.render(message), full_json(message))
