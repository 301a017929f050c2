"""Reading and taking messages by their subjects, with no consumer, and so with no lock between machines."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ainbox._core.exchange.interface import Claim
from ainbox._core.message.model import Route, file_name
from ainbox._core.message.storage import BATCH_CHARACTERS, DamageReport, Stored, ignore_damage
from ainbox._core.system import caches

from . import envelopes
from .location import token
from .stream import Entry
from .team import Team

_AT_ONCE = 32
_CACHE_KIND = "routes-1"


def _next_entries(team: Team, subjects: deque[str]) -> Iterator[Entry]:
    return filter(None, team.mail.last([subjects.popleft() for _ in range(min(len(subjects), _AT_ONCE))]))


@contextmanager
def claim(team: Team, subjects: deque[str], on_damage: DamageReport) -> Iterator[Claim]:
    """Takes one batch off `subjects`."""
    parcels: list[Stored] = []
    by_place: dict[str, Entry] = {}
    for_later: list[str] = []
    for entry in _next_entries(team, subjects):
        if sum(len(parcel.text) for parcel in parcels) >= BATCH_CHARACTERS:
            for_later.append(entry.subject)
        elif parcel := envelopes.parse(team, entry, on_damage):
            parcels.append(parcel)
            by_place[parcel.place] = entry
    subjects.extendleft(reversed(for_later))
    parcels.sort(key=lambda parcel: file_name(parcel.message))
    done: list[Entry] = []
    yield Claim(parcels, lambda parcel: done.append(by_place[parcel.place]))
    team.mail.remove([entry.sequence for entry in done])
    for entry in done:
        team.parts.discard(entry.headers)


def routes(team: Team, recipient: str, subjects: Collection[str], *, are_all: bool) -> dict[str, Route]:
    """By subject. They are cached, so that mail which stays for a namesake is fetched only once."""
    cache = os.path.join(team.client.folder, f"{token(recipient)}.routes")
    known = caches.load(cache, _CACHE_KIND) or {}
    found = {subject: Route(*known[subject]) for subject in subjects if subject in known}
    unknown = deque(subject for subject in subjects if subject not in known)
    while unknown:
        for entry in _next_entries(team, unknown):
            parcel = envelopes.parse(team, entry, ignore_damage)
            found[entry.subject] = parcel.message._route if parcel else Route()
    if are_all and found.keys() != known.keys():
        caches.save(cache, _CACHE_KIND, found)
    return found
