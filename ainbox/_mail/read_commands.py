"""`list`, `read`, `archive` and `thread`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import click

from .._cli import completers, output
from .._cli.invocation import Invocation
from .._core.message import full_json, summary_json
from . import views

_id_option = partial(click.option, "--id", "message_id", metavar="ID", shell_complete=completers.unread_ids)
_OTHER_NAMES_SHOWN = 5


@click.command()
@click.option("--limit", type=int, default=10, metavar="N", help="How many to show (default 10).")
@click.pass_obj
def list_unread(invocation: Invocation, limit: int) -> None:
    """Pull new mail and list what is unread, newest first. It stays unread."""
    mailbox = invocation.mailbox
    messages, counts = mailbox._listing(limit, lambda message: replace(message, body=""))
    unread = counts.pop(mailbox.agent, 0)
    more = unread - len(messages) if len(messages) == limit else 0
    lines = [*map(views.one_line, messages), *([f"... and {more} more"] if more > 0 else [])]
    invocation.show(
        "\n".join(lines) or "No messages in inbox", [summary_json(message) for message in messages]
    )
    if counts:
        import shlex

        others = [f"{count} for --as {shlex.quote(name)}" for name, count in sorted(counts.items())]
        rest = ", ..." if len(others) > _OTHER_NAMES_SHOWN else ""
        output.note(f"Also unread here: {', '.join(others[:_OTHER_NAMES_SHOWN])}{rest}")


@click.command()
@_id_option(help="This message, even if it was read before. A unique start of the id will do.")
@click.option("--correlation-id", metavar="THREAD", help="The oldest unread message in this thread.")
@click.pass_obj
def read(invocation: Invocation, message_id: str | None, correlation_id: str | None) -> None:
    """Pull new mail, print the oldest unread message and archive it. Exits 1 if there is none."""
    show = partial(views.show_whole, invocation)
    invocation.mailbox.read(message_id, correlation_id=correlation_id, handle=show)


@click.command()
@_id_option(required=True, help="The message. A unique start of the id will do.")
@click.pass_obj
def archive(invocation: Invocation, message_id: str) -> None:
    """Mark a message as read without printing it."""
    message = invocation.mailbox.archive(message_id)
    invocation.show(f"Message {message.id} archived", summary_json(message))


@click.command()
@_id_option(help="Any message of the thread.")
@click.option("--correlation-id", metavar="THREAD", help="The thread's name.")
@click.pass_obj
def thread(invocation: Invocation, message_id: str | None, correlation_id: str | None) -> None:
    """Print what you sent and got in one thread, in order. Nothing is marked as read."""
    messages = invocation.mailbox.thread(message_id, correlation_id=correlation_id)
    invocation.show("\n".join(map(views.in_thread, messages)), [full_json(message) for message in messages])
