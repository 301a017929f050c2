"""Updating the index from its sources, and querying it. An update costs in proportion to what has changed.

A source's stamp tells whether documents came or went. An edit in place leaves it alone, so a small
source has each document's version compared every time, a medium one before a search comes back
empty, and any every few minutes.
"""

from __future__ import annotations

import math
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ainbox._plugins.search import Document, Source

from .words import Term, expression, indexable

Progress = Callable[[str, int, int | None], None]

SMALL_SOURCE = 2000
_MEDIUM_SOURCE = 20_000
_RECHECK_SECONDS = 600
_PER_COMMIT = 2000
_SUBJECT_WEIGHT = 4


class Allowance:
    """How many documents one update may add. The rest is left for the next."""

    def __init__(self, documents: float = math.inf) -> None:
        self.left = documents
        self.is_exceeded = False


def update(
    database: sqlite3.Connection,
    sources: Sequence[Source],
    progress: Progress,
    allowance: Allowance,
    *,
    thorough: bool,
) -> dict[int, Source]:
    """Returns the sources by the numbers that the index knows them by."""
    numbers = dict(database.execute("SELECT key, id FROM sources"))
    for key in numbers.keys() - {source.key for source in sources}:
        database.execute("DELETE FROM documents WHERE source = ?", [numbers[key]])
        database.execute("DELETE FROM sources WHERE id = ?", [numbers[key]])
    for source in sources:
        if source.key not in numbers:
            numbers[source.key] = database.execute(
                "INSERT INTO sources (key) VALUES (?)", [source.key]
            ).lastrowid
        if not allowance.is_exceeded:
            _update(database, numbers[source.key], source, progress, allowance, thorough)
    return {numbers[source.key]: source for source in sources}


def size_of(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT total(size) FROM sources").fetchone()[0])


def _update(
    database: sqlite3.Connection,
    number: int,
    source: Source,
    progress: Progress,
    allowance: Allowance,
    thorough: bool,
) -> None:
    known_stamp, checked_at, size = database.execute(
        "SELECT stamp, checked_at, size FROM sources WHERE id = ?", [number]
    ).fetchone()
    started, stamp = time.time(), source.stamp()
    is_due = thorough or not 0 <= started - checked_at < _RECHECK_SECONDS
    compares_all = is_due or size <= SMALL_SOURCE
    outdated: set[str] = set()
    if compares_all or stamp is None or stamp != known_stamp:
        outdated = _added_or_removed(database, number, source)
    # With the same names under a new stamp, an editor has put a new file in the place of one.
    was_replaced = not outdated and known_stamp not in (None, stamp)
    if compares_all or was_replaced:
        outdated.update(_edited(database, number, source))
    if outdated:
        _reindex(database, number, source, outdated, progress, allowance)
    if not allowance.is_exceeded and (is_due or stamp != known_stamp):
        database.execute(
            "UPDATE sources SET stamp = ?, checked_at = ? WHERE id = ?",
            [stamp, started if is_due else checked_at, number],
        )


def _missed_edits(database: sqlite3.Connection, sources: dict[int, Source]) -> list[tuple[int, str]]:
    """The edits that `update` may have passed over, where looking costs about as much as a search does."""
    query = "SELECT id FROM sources WHERE size > ? AND size <= ?"
    medium = [number for (number,) in database.execute(query, [SMALL_SOURCE, _MEDIUM_SOURCE])]
    return [
        (number, name)
        for number in medium
        if number in sources
        for name in _edited(database, number, sources[number])
    ]


def _edited(database: sqlite3.Connection, number: int, source: Source) -> list[str]:
    versions = database.execute("SELECT name, version FROM documents WHERE source = ?", [number])
    return [name for name, version in versions if version is None or version != source.version(name)]


def _added_or_removed(database: sqlite3.Connection, number: int, source: Source) -> set[str]:
    # One long string is fetched several times faster than as many rows.
    query = "SELECT group_concat(name, char(10)) FROM documents WHERE source = ?"
    (joined,) = database.execute(query, [number]).fetchone()
    differing = set(source.names())
    differing.symmetric_difference_update(joined.split("\n") if joined else ())
    return set(filter(str.isprintable, differing))


def _reindex(
    database: sqlite3.Connection,
    number: int,
    source: Source,
    names: Collection[str],
    progress: Progress,
    allowance: Allowance,
) -> None:
    """Index `names` afresh. Work is committed as it goes, so an interrupted first indexing resumes."""
    for done, name in enumerate(sorted(names), 1):
        if allowance.left <= 0:
            allowance.is_exceeded = True
            return
        growth = -database.execute(
            "DELETE FROM documents WHERE source = ? AND name = ?", [number, name]
        ).rowcount
        growth += _add(database, number, source, name)
        allowance.left -= max(0, growth)
        database.execute("UPDATE sources SET size = size + ? WHERE id = ?", [growth, number])
        if done % _PER_COMMIT == 0:
            database.commit()
        progress(f"Indexing {source.folder}", done, len(names))


def _add(database: sqlite3.Connection, number: int, source: Source, name: str) -> bool:
    version = source.version(name)  # Before the text, so that an edit in between shows next time.
    document = source.load(name)
    if document is None:
        # Another agent's file, or a damaged one, is noted without words, so it is not read each time.
        if version != 0:
            query = "INSERT INTO documents (source, name, version) VALUES (?, ?, ?)"
            database.execute(query, [number, name, version])
        return version != 0
    row = database.execute(
        "INSERT INTO documents (source, name, version, at, sender, recipient, thread) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            number,
            name,
            version,
            int(document.at.timestamp()),
            document.sender,
            document.recipient,
            document.thread,
        ],
    ).lastrowid
    database.execute(
        "INSERT INTO words (rowid, subject, body) VALUES (?, ?, ?)",
        [row, indexable(document.subject), indexable(document.body)],
    )
    return True


class Query(NamedTuple):
    terms: list[Term]
    conditions: dict[str, object]
    """SQL of our own about `documents`, each with the value for its `?`."""
    limit: int


def matches(
    database: sqlite3.Connection, sources: dict[int, Source], query: Query, progress: Progress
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
            stale = [one for one in _missed_edits(database, sources) if one not in refreshed]
        if not stale:
            return found
        for number, name in stale:
            _reindex(database, number, sources[number], [name], progress, Allowance())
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
