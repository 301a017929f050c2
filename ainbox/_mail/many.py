"""`read` and `archive` for several messages, or by a filter."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from .._api import session_of
from .._cli import output
from .._cli.invocation import Invocation
from .._cli.progress import showing_progress
from .._core import selecting
from .._core.message import Message, full_json, summary_json
from .._core.text import counted
from . import views


def read(
    invocation: Invocation, ids: tuple[str, ...], filters: dict[str, str | None], *, every: bool
) -> None:
    session = session_of(invocation.mailbox)
    wanted = selecting.selection(**filters)
    with _showing_each(invocation) as show_next:
        show = show_next if ids or every else partial(views.show_whole, invocation)
        if ids:
            selecting.read_each(session, ids, show)
        elif not selecting.read_matching(session, wanted, show, only_one=not every):
            raise selecting.nothing_matches(session, wanted)


def archive(invocation: Invocation, ids: tuple[str, ...], filters: dict[str, str | None]) -> None:
    session = session_of(invocation.mailbox)
    archived = []

    def note(message: Message) -> None:
        archived.append(summary_json(message))

    if ids:
        selecting.read_each(session, ids, note)
        text = "\n".join(f"Message {summary['id']} archived" for summary in archived)
    else:
        with showing_progress(session):
            selecting.read_matching(session, selecting.selection(**filters), note)
        text = f"{counted(len(archived), 'message')} archived"
    invocation.show(text, archived)


@contextmanager
def _showing_each(invocation: Invocation) -> Iterator[Callable[[Message], None]]:
    """As one JSON array, or under headings whose mark no sender can guess, so no body can forge one."""
    mark = os.urandom(3).hex()
    count = 0

    def show(message: Message) -> None:
        nonlocal count
        count += 1
        if invocation._json:
            output.write(("[" if count == 1 else ",") + output.json_line(full_json(message)))
        else:
            output.write(f"===== message {count} [{mark}] =====\n{views.whole(message)}")

    try:
        yield show
    finally:
        if count and invocation._json:
            with suppress(output.OutputError):
                output.write("]")
