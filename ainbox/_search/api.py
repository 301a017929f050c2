"""Search, for the command and for whatever else presents it."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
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
from .database import in_shared_cache, in_workspace, is_stored, with_index
from .index import Allowance, Query, matches, size_of, update
from .snippets import snippet

FOLDERS = ("inbox", "archive", "outbox", "sent", "draft", "run", "task")
_LONGEST_QUERY = 2000
_INDEXED_AT_ONCE = 3000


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
    conditions = _conditions(context_of(mailbox), sender, to, since, until, correlation_id)
    terms = words.terms(_as_text(query)[:_LONGEST_QUERY])
    if query.strip() and not terms:
        return []
    context = context_of(mailbox)
    if pull:
        with context.warn_on_error("New mail was not pulled"):
            sync.pull(context)
    sources = list(mailbox._plugins.ask("ainbox_search_sources", (Source,), mailbox=mailbox))
    asked = Query(terms, conditions, min(limit, 2**31 - 1))

    def look(database: sqlite3.Connection) -> list[tuple[Source, Document]]:
        numbered = update(database, sources, context.progress, Allowance(), thorough=refresh)
        chosen = {number: one for number, one in numbered.items() if not folders or one.folder in folders}
        return matches(database, chosen, asked, context.progress)

    with _closing(sources):
        return _hits(with_index(in_workspace(context), look), asked)


class SoFar(NamedTuple):
    hits: list[Hit]
    percent: int | None = None
    """How much has been searched, if that is not all. Asking again goes further."""


@typed_errors()
def search_in(
    mailbox: Mailbox,
    sources: Sequence[Source],
    query: str,
    *,
    index: str,
    limit: int,
    identity: Callable[[Document], object] = id,
) -> SoFar:
    """The same in the caller's own sources, with an index named `index` that is built a part at a time.

    Of the documents that have one `identity`, only the best counts.
    """
    context = context_of(mailbox)
    asked = Query(words.terms(_as_text(query)[:_LONGEST_QUERY]), {}, 2 * limit)

    def look(database: sqlite3.Connection) -> SoFar:
        allowance = Allowance(_INDEXED_AT_ONCE) if is_stored(database) else Allowance()
        numbered = update(database, sources, context.progress, allowance, thorough=False)
        wider = asked
        while True:
            found = matches(database, numbered, wider, context.progress)
            distinct: dict[object, tuple[Source, Document]] = {}
            for one in found:
                distinct.setdefault(identity(one[1]), one)
            if len(distinct) >= limit or len(found) < wider.limit:
                break
            wider = wider._replace(limit=4 * wider.limit)
        hits = _hits(list(distinct.values())[:limit], asked)
        if not allowance.is_exceeded:
            return SoFar(hits)
        total = sum(len(source.names()) for source in sources)
        return SoFar(hits, min(99, 100 * size_of(database) // max(1, total)))

    with _closing(sources):
        return with_index(in_shared_cache(context, index), look) if asked.terms else SoFar([])


def _closing(sources: Sequence[Source]) -> ExitStack:
    stack = ExitStack()
    for source in sources:
        stack.callback(source.close)
    return stack


def _hits(found: Sequence[tuple[Source, Document]], asked: Query) -> list[Hit]:
    return [Hit(source.folder, document, snippet(document.body, asked.terms)) for source, document in found]


def _as_text(query: str) -> str:
    """Under a non-UTF-8 locale, arguments arrive with their bytes escaped."""
    try:
        return query.encode("utf-8", "surrogateescape").decode(errors="replace")
    except UnicodeError:
        return query.encode(errors="replace").decode()


def _conditions(
    context: Context,
    sender: str | None,
    to: str | None,
    since: str | None,
    until: str | None,
    thread: str | None,
) -> dict[str, object]:
    conditions = {
        "sender = ?": None if sender is None else context.agent_named(sender, "sender"),
        "recipient = ?": None if to is None else context.agent_named(to, "recipient"),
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
