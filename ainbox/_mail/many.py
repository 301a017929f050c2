"""`read` and `archive` for several messages, or by a filter."""

from __future__ import annotations

import os
from contextlib import closing, suppress
from functools import partial

from ainbox._api import context_of
from ainbox._cli import output
from ainbox._cli.invocation import Invocation
from ainbox._cli.page import Page
from ainbox._cli.progress import showing_progress
from ainbox._core.config import host_sessions
from ainbox._core.mail.read import NoRoom, nothing_matches, read_each, read_matching, selection
from ainbox._core.message.model import Message, full_json, summary_json
from ainbox._core.system.text import counted

from . import views


def read(
    invocation: Invocation, ids: tuple[str, ...], filters: dict[str, str | None], *, every: bool
) -> None:
    context = context_of(invocation.mailbox)
    wanted = selection(**filters)
    with closing(_Series(invocation)) as series:
        if ids:
            tally = read_each(context, ids, series.show)
        else:
            show = series.show if every else partial(views.show_whole, invocation)
            tally = read_matching(context, wanted, show, only_one=not every)
    if not tally.read:
        raise nothing_matches(context, wanted)
    if tally.left:
        next_step = "Give the remaining ids again." if ids else "Run this command again."
        output.write(f"{series.heading(f'{tally.left} more not shown')} They stay unread. {next_step}")


def archive(invocation: Invocation, ids: tuple[str, ...], filters: dict[str, str | None]) -> None:
    context = context_of(invocation.mailbox)
    archived = []

    def note(message: Message) -> None:
        archived.append(summary_json(message))

    if ids:
        read_each(context, ids, note)
        text = "\n".join(f"Message {summary['id']} archived" for summary in archived)
    else:
        with showing_progress(context):
            read_matching(context, selection(**filters), note)
        text = f"{counted(len(archived), 'message')} archived"
    invocation.show(text, archived)


class _Series:
    """Messages as one JSON array, or under headings whose mark no sender can guess, and so no body forge."""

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
        text = f"{self.heading(f'message {self._count}')}\n{views.whole(message)}"
        if self._page is None:
            output.write(text, exact=True)
        elif not self._page.add(text):
            if not self._page.is_empty:
                raise NoRoom
            self._page.add_start(
                text, f"{self.heading('cut here')} {views.where_whole(self._invocation, message)}"
            )

    def close(self) -> None:
        if self._count and self._invocation._json:
            with suppress(output.OutputError):
                output.write("]")
