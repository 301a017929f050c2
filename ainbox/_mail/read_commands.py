"""`list`, `read`, `archive` and `thread`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import click

from ainbox._api import context_of
from ainbox._cli import completion, output
from ainbox._cli.invocation import Invocation
from ainbox._cli.page import Page
from ainbox._cli.progress import showing_progress
from ainbox._core.config import host_sessions
from ainbox._core.errors import UsageError
from ainbox._core.mail import set_aside
from ainbox._core.mail.read import NoRoom, nothing_matches, read_each, read_matching, selection
from ainbox._core.message.format import render
from ainbox._core.message.model import Message, full_json, summary_json
from ainbox._core.system.text import counted

from . import views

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
    if not unread:
        views.point_to_next(invocation)
    # A hook may have done the pulling, and nobody reads its warnings.
    if context_of(mailbox).requires_signed and (count := len(set_aside.paths(context_of(mailbox)))):
        output.note(f"{count} set aside for want of a good signature; see `mailbox keys list`.")
    if counts:
        others = [f"{count} for --as {shlex.quote(name)}" for name, count in sorted(counts.items())]
        rest = ", ..." if len(others) > _OTHER_NAMES_SHOWN else ""
        output.note(f"Also unread here: {', '.join(others[:_OTHER_NAMES_SHOWN])}{rest}")


def _filter_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--all", "every", is_flag=True, help="Every unread message that matches, oldest first."),
        completion.agent_option("--from", "sender", help="Only from this agent."),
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
@_filter_options
@click.pass_obj
def read(invocation: Invocation, /, ids: tuple[str, ...], every: bool, **filters: str | None) -> None:
    """Pull new mail, print the oldest unread message and archive it. Exits 1 if there is none."""
    if ids:
        _refuse_beside_ids(every, filters)
    show = partial(views.show_message, invocation)
    if every or len(ids) > 1 or filters["sender"] is not None or filters["older_than"] is not None:
        _read_several(invocation, ids, filters, every=every)
    elif ids:
        invocation.mailbox.read(ids[0], handle=show)
    else:
        with views.pointing_to_next(invocation):
            invocation.mailbox.read(correlation_id=filters["correlation_id"], handle=show)


@click.command()
@_ids_option(help="The message. A unique start of the id will do. Repeatable.")
@_filter_options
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
        _archive_several(invocation, ids, filters)


@click.command()
@click.option(
    "--id",
    "message_id",
    metavar="ID",
    shell_complete=completion.unread_ids,
    help="Any message of the thread.",
)
@click.option("--correlation-id", metavar="THREAD", help="The thread's name.")
@click.pass_obj
def thread(invocation: Invocation, message_id: str | None, correlation_id: str | None) -> None:
    """Print what you sent and got in one thread, in order. Nothing is marked as read."""
    messages = invocation.mailbox.thread(message_id, correlation_id=correlation_id)
    invocation._show(views.conversation(messages), [full_json(message) for message in messages], exact=True)


def _read_several(
    invocation: Invocation, ids: tuple[str, ...], filters: dict[str, str | None], *, every: bool
) -> None:
    context = context_of(invocation.mailbox)
    wanted = selection(context, **filters)
    with closing(_MessagePrinter(invocation)) as printer:
        if ids:
            tally = read_each(context, ids, printer.show)
        else:
            show = printer.show if every else partial(views.show_message, invocation)
            tally = read_matching(context, wanted, show, only_one=not every)
    if not tally.read:
        views.point_to_next(invocation)
        raise nothing_matches(context, wanted)
    if tally.left:
        next_step = "Give the remaining ids again." if ids else "Run this command again."
        output.write(f"{printer.heading(f'{tally.left} more not shown')} They stay unread. {next_step}")


def _archive_several(invocation: Invocation, ids: tuple[str, ...], filters: dict[str, str | None]) -> None:
    context = context_of(invocation.mailbox)
    archived = []

    def note(message: Message) -> None:
        archived.append(summary_json(message))

    if ids:
        read_each(context, ids, note)
        text = "\n".join(f"Message {summary['id']} archived" for summary in archived)
    else:
        with showing_progress(context):
            read_matching(context, selection(context, **filters), note)
        text = f"{counted(len(archived), 'message')} archived"
    invocation.show(text, archived)


class _MessagePrinter:
    """Prints one JSON array, or each message under a heading with a random mark, which no body can forge."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._page = Page() if host_sessions.is_inside_one() else None
        self._mark = os.urandom(3).hex()
        self._count = 0

    def heading(self, words: str) -> str:
        return f"===== {words} [{self._mark}] ====="

    def show(self, message: Message) -> None:
        self._count += 1
        if self._invocation._json:
            output.write(
                ("[" if self._count == 1 else ",") + output.json_line(full_json(message)), exact=True
            )
            return
        text = f"{self.heading(f'message {self._count}')}\n{render(message)}"
        if self._page is None:
            output.write(text, exact=True)
        elif not self._page.add(text):
            if not self._page.is_empty:
                raise NoRoom
            self._page.add_start(
                text, f"{self.heading('cut here')} {views.full_text_hint(self._invocation, message)}"
            )

    def close(self) -> None:
        if self._count and self._invocation._json:
            with suppress(output.OutputError):
                output.write("]")
