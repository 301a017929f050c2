"""Search, for the command and for whatever else presents it."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import date, timedelta
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, typed_errors
from ainbox._core.mail import sync
from ainbox._core.message import names
from ainbox._core.system import clock
from ainbox._core.system.text import clip
from ainbox._plugins.search import Document, Source

from . import words
from .database import IndexFile, in_shared_cache, in_workspace, with_index
from .index import Query, matches, update
from .snippets import snippet

FOLDERS = ("inbox", "archive", "outbox", "sent", "draft", "run", "task")
_LONGEST_QUERY = 2000


class Hit(NamedTuple):
    folder: str
    document: Document
    snippet: str
    """Plain text, on one line. Like the document, it is another agent's words."""


@typed_errors()
def search(
    mailbox: Mailbox,
    query: str,
    *,
    sender: str | None = None,
    to: str | None = None,
    since: str | None = None,
    until: str | None = None,
    folders: Sequence[str] = (),
    correlation_id: str | None = None,
    limit: int = 10,
    pull: bool = False,
    refresh: bool = False,
) -> list[Hit]:
    """The best matches first, or for an empty query the newest. Any text is a query; nothing is marked read.

    `refresh` compares every file with the index now, as is otherwise done every ten minutes.
    """
    if limit < 0:
        raise InvalidValueError(f"The limit {limit} is negative", "Give a number, 0 or more.")
    if unknown := [folder for folder in folders if folder not in FOLDERS]:
        raise InvalidValueError(f"There is no folder {clip(unknown[0])!r}", f"Try {', '.join(FOLDERS)}.")
    conditions = _conditions(sender, to, since, until, correlation_id)
    terms = words.terms(_as_text(query)[:_LONGEST_QUERY])
    if query.strip() and not terms:
        return []
    context = context_of(mailbox)
    if pull:
        with context.warn_on_error("New mail was not pulled"):
            sync.pull(context)
    sources = list(mailbox._plugins.ask("ainbox_search_sources", (Source,), mailbox=mailbox))
    asked = Query(terms, conditions, min(limit, 2**31 - 1))
    return _hits(context, in_workspace(context), sources, asked, folders, refresh=refresh)


@typed_errors()
def search_in(
    mailbox: Mailbox, sources: Sequence[Source], query: str, *, index: str, limit: int
) -> list[Hit]:
    """The same in the caller's own sources, with an index of their own, named `index`."""
    context, terms = context_of(mailbox), words.terms(_as_text(query)[:_LONGEST_QUERY])
    asked = Query(terms, {}, limit)
    return _hits(context, in_shared_cache(context, index), sources, asked, ()) if terms else []


def _hits(
    context: Context,
    place: IndexFile | None,
    sources: Sequence[Source],
    asked: Query,
    folders: Sequence[str],
    *,
    refresh: bool = False,
) -> list[Hit]:

    def look(database: sqlite3.Connection) -> list[tuple[Source, Document]]:
        numbered = update(database, sources, context.progress, thorough=refresh)
        chosen = {
            number: source for number, source in numbered.items() if not folders or source.folder in folders
        }
        return matches(database, chosen, asked, context.progress)

    with ExitStack() as stack:
        for source in sources:
            stack.callback(source.close)
        found = with_index(place, look)
    return [Hit(source.folder, document, snippet(document.body, asked.terms)) for source, document in found]


def _as_text(query: str) -> str:
    """Under a non-UTF-8 locale, arguments arrive with their bytes escaped."""
    try:
        return query.encode("utf-8", "surrogateescape").decode(errors="replace")
    except UnicodeError:
        return query.encode(errors="replace").decode()


def _conditions(
    sender: str | None, to: str | None, since: str | None, until: str | None, thread: str | None
) -> dict[str, object]:
    conditions = {
        "sender = ?": None if sender is None else names.checked_name(sender, "sender"),
        "recipient = ?": None if to is None else names.checked_name(to, "recipient"),
        "at >= ?": None if since is None else clock.moment_past(since, "value of --since").timestamp(),
        "at <= ?": None if until is None else _end_of(until),
        "thread = ?": names.thread_name(thread),
    }
    return {condition: value for condition, value in conditions.items() if value is not None}


def _end_of(until: str) -> float:
    """A day without a time counts to its end."""
    moment = clock.moment_past(until, "value of --until").timestamp()
    with suppress(ValueError):
        date.fromisoformat(until.strip())
        return moment + timedelta(days=1).total_seconds() - 1
    return moment
