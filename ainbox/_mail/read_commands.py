"""`list`, `read`, `archive` and `thread`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import click

from ainbox._api import context_of
from ainbox._cli import completion, output
from ainbox._cli.invocation import Invocation
from ainbox._core.errors import UsageError
from ainbox._core.mail import set_aside
from ainbox._core.message.model import full_json, summary_json

from . import many, views

_id_option = partial(click.option, "--id", "message_id", metavar="ID", shell_complete=completion.unread_ids)
_ids_option = partial(
    click.option, "--id", "ids", multiple=True, metavar="ID", shell_complete=completion.unread_ids
)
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
    # A hook may have done the pulling, and nobody reads its warnings.
    if context_of(mailbox).requires_signed and (count := len(set_aside.paths(context_of(mailbox)))):
        output.note(f"{count} set aside for want of a good signature; see `mailbox keys list`.")
    if counts:
        import shlex

        others = [f"{count} for --as {shlex.quote(name)}" for name, count in sorted(counts.items())]
        rest = ", ..." if len(others) > _OTHER_NAMES_SHOWN else ""
        output.note(f"Also unread here: {', '.join(others[:_OTHER_NAMES_SHOWN])}{rest}")


def _choice_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--all", "every", is_flag=True, help="Every unread message that matches, oldest first."),
        click.option(
            "--from",
            "sender",
            metavar="NAME",
            shell_complete=completion.agent_names,
            help="Only from this agent.",
        ),
        click.option("--correlation-id", metavar="THREAD", help="Only in this thread."),
        click.option(
            "--older-than", metavar="WHEN", help="Only sent before a time (ISO 8601), or this long ago (2d)."
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _refuse_beside_ids(every: bool, filters: dict[str, str | None]) -> None:
    given = {"all": every or None, "from": filters["sender"]}
    given |= {"correlation-id": filters["correlation_id"], "older-than": filters["older_than"]}
    if flag := next((flag for flag, value in given.items() if value is not None), None):
        raise UsageError(f"--id and --{flag} are mutually exclusive", "Give one of them.")


@click.command()
@_ids_option(help="This message, even if it was read before. A unique start of the id will do. Repeatable.")
@_choice_options
@click.pass_obj
def read(invocation: Invocation, /, ids: tuple[str, ...], every: bool, **filters: str | None) -> None:
    """Pull new mail, print the oldest unread message and archive it. Exits 1 if there is none."""
    if ids:
        _refuse_beside_ids(every, filters)
    if every or len(ids) > 1 or filters["sender"] is not None or filters["older_than"] is not None:
        many.read(invocation, ids, filters, every=every)
    else:
        show = partial(views.show_whole, invocation)
        invocation.mailbox.read(next(iter(ids), None), correlation_id=filters["correlation_id"], handle=show)


@click.command()
@_ids_option(help="The message. A unique start of the id will do. Repeatable.")
@_choice_options
@click.pass_obj
def archive(invocation: Invocation, /, ids: tuple[str, ...], every: bool, **filters: str | None) -> None:
    """Mark mail as read without printing it."""
    if ids:
        _refuse_beside_ids(every, filters)
    elif not every:
        raise UsageError("Missing option '--id' or '--all'", "See `mailbox archive --help`.")
    if len(ids) == 1:
        message = invocation.mailbox.archive(ids[0])
        invocation.show(f"Message {message.id} archived", summary_json(message))
    else:
        many.archive(invocation, ids, filters)


@click.command()
@_id_option(help="Any message of the thread.")
@click.option("--correlation-id", metavar="THREAD", help="The thread's name.")
@click.pass_obj
def thread(invocation: Invocation, message_id: str | None, correlation_id: str | None) -> None:
    """Print what you sent and got in one thread, in order. Nothing is marked as read."""
    messages = invocation.mailbox.thread(message_id, correlation_id=correlation_id)
    invocation._show(views.conversation(messages), [full_json(message) for message in messages], exact=True)
