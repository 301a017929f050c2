"""Asking the index, and checking each answer against its source."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from ainbox._plugins.search import Document, Source

from . import indexing
from .words import Term, expression

_SUBJECT_WEIGHT = 4


class Query(NamedTuple):
    terms: list[Term]
    conditions: dict[str, object]
    """SQL of our own about `documents`, each with the value for its `?`."""
    limit: int


def matches(
    database: sqlite3.Connection, sources: dict[int, Source], query: Query, progress: indexing.Progress
) -> list[tuple[Source, Document]]:
    """A hit that has changed since it was indexed is indexed again, and the question asked again."""
    refreshed: set[tuple[int, str]] = set()
    while True:
        found, stale = [], []
        for number, name, version in _ranked(database, list(sources), query).fetchall():
            source = sources[number]
            document = source.load(name)
            if (number, name) not in refreshed and not (document and version == source.version(name)):
                stale.append((number, name))
            elif document:
                found.append((source, document))
        if not (found or stale):
            stale = [one for one in indexing.overlooked(database, sources) if one not in refreshed]
        if not stale:
            return found
        for number, name in stale:
            indexing.take_in(database, number, sources[number], [name], progress)
        refreshed.update(stale)


def _ranked(database: sqlite3.Connection, sources: list[int], query: Query) -> sqlite3.Cursor:
    where = " AND ".join([f"+source IN ({', '.join('?' * len(sources))})", *query.conditions])
    values = [*sources, *query.conditions.values(), query.limit]
    if not query.terms:
        return database.execute(
            f"SELECT source, name, version FROM documents WHERE at NOTNULL AND {where} "
            "ORDER BY at DESC, name DESC LIMIT ?",
            values,
        )
    return database.execute(
        "SELECT source, name, version FROM words CROSS JOIN documents ON documents.id = words.rowid "
        f"WHERE words MATCH ? AND {where} ORDER BY bm25(words, {_SUBJECT_WEIGHT}, 1), at DESC LIMIT ?",
        [expression(query.terms), *values],
    )
