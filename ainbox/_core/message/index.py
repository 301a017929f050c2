"""The message files of one folder, grouped and in order, without reading them all each time.

A small folder is simply read. A large one has a cache, which is valid while the folder's timestamp
is unchanged. An edit in place leaves that timestamp alone, so callers read again what they are about to show
or move, and every few minutes the files' own timestamps are compared too.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from itertools import filterfalse

from ainbox._core.exchange.interface import Backlog
from ainbox._core.system import caches, files

from . import ids, storage
from .model import Message, expiry_of, file_name
from .storage import DamageReport

SMALL_FOLDER = 100
_SLOW_TO_LIST = 20_000
_MOST_LISTINGS = 30
_RECHECK_SECONDS = 600
_CLOCK_SLACK_SECONDS = 2


class FolderIndex:
    def __init__(
        self, folder: str, cache_path: str, group_of: Callable[[Message], str], on_damage: DamageReport
    ) -> None:
        self.folder = folder
        self._cache_path = cache_path
        self._cache_kind = f"index-1 {folder}"
        self._group_of = group_of
        self._on_damage = on_damage
        self._stamp: int | None = None
        self._checked_at = 0.0
        # Names are joined with "/", since one long string loads far faster than a list.
        self._groups: dict[str, str] = {}
        self._expiries: dict[str, tuple[float, str]] = {}
        self._sort_keys: dict[str, str] = {}
        self._damaged: list[str] = []
        if cached := caches.load(cache_path, self._cache_kind):
            self._stamp, self._checked_at, self._groups, self._expiries, self._sort_keys, self._damaged = (
                cached
            )
        self.refresh()

    def names(self, group: str) -> list[str]:
        """Oldest first."""
        joined = self._groups.get(group)
        return joined.split("/") if joined else []

    def groups(self) -> Collection[str]:
        return self._groups.keys()

    def in_order(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: self._sort_keys.get(name, name))

    def counts(self) -> dict[str, int]:
        """How many unexpired messages each group has."""
        counts = {group: joined.count("/") + 1 for group, joined in self._groups.items()}
        for group, names in self.expired().items():
            counts[group] -= len(names)
        return {group: count for group, count in counts.items() if count}

    def backlogs(self) -> dict[str, Backlog]:
        return {group: Backlog(size, self.oldest(group)) for group, size in self.counts().items()}

    def next_expiry(self) -> float | None:
        return min((expiry for expiry, _ in self._expiries.values()), default=None)

    def oldest(self, group: str) -> datetime | None:
        name = self._groups[group].partition("/")[0]
        return ids.time_in(self._sort_keys.get(name, name))

    def expired(self) -> dict[str, list[str]]:
        now = time.time()
        by_group: dict[str, list[str]] = {}
        for name, (expiry, group) in self._expiries.items():
            if expiry <= now:
                by_group.setdefault(group, []).append(name)
        return by_group

    def correct(self, names: Iterable[str]) -> None:
        """Take in files that have turned out to differ from what the index said."""
        if edited := set(names):
            self._update(dropped=edited, added=edited)
            self._save()

    def refresh(self) -> None:
        started = time.time()
        recheck = not 0 <= started - self._checked_at < _RECHECK_SECONDS
        before = (self._stamp, self._damaged)
        if not recheck and self._stamp == caches.change_stamp(self.folder):
            changed = self._update(dropped=set(), added=set())
        else:
            changed = self._compare_with_folder(recheck)
        if recheck:
            self._checked_at = started
        if changed or recheck or before != (self._stamp, self._damaged):
            self._save()

    def _compare_with_folder(self, recheck: bool) -> bool:
        listed = self._list()
        known = set("/".join(self._groups.values()).split("/")) if self._groups else set()
        new = set(filterfalse(known.__contains__, listed))
        # Counting spares a pass over the names when mail has only come.
        is_none_gone = len(listed) - len(new) == len(known)
        dropped = set() if is_none_gone else known.difference(listed)
        edited: set[str] = set()
        if len(listed) <= SMALL_FOLDER:
            edited = known - dropped
        elif recheck:
            edited = self._edited(known - dropped)
        files.clear_abandoned(self.folder, new)
        return self._update(dropped | edited, {*filter(storage.is_message_name, new), *edited})

    def _list(self) -> Collection[str]:
        """Each name once. During writes, a listing can show a later file without an earlier one.

        So the folder is listed again, until a listing shows nothing new.
        """
        stamp = caches.change_stamp(self.folder)
        if not caches.is_settled(stamp) and self._size() > _SLOW_TO_LIST:
            age = max(0.0, time.time() - stamp / 1e9)
            time.sleep(max(0.0, caches.FINE_SECONDS - age))
            stamp = caches.change_stamp(self.folder)
        self._stamp = stamp if caches.is_settled(stamp) else None
        names = files.list_folder(self.folder)
        if not names or caches.change_stamp(self.folder) == self._stamp:
            return names
        last, listed = max(names), set(names)  # Newer mail can wait, or this might never end.
        for _ in range(_MOST_LISTINGS):
            earlier, listed = listed, {name for name in files.list_folder(self.folder) if name <= last}
            if not any(map(storage.is_message_name, listed - earlier)):
                break
        return listed

    def _size(self) -> int:
        return sum(joined.count("/") + 1 for joined in self._groups.values())

    def _edited(self, names: set[str]) -> set[str]:
        if self._checked_at > time.time():  # The clock has gone back, so no time says what is new.
            return names
        since = (self._checked_at - _CLOCK_SLACK_SECONDS) * 1e9
        return {name for name in names if caches.change_stamp(os.path.join(self.folder, name)) >= since}

    def _update(self, dropped: set[str], added: set[str]) -> bool:
        for name in dropped:
            self._expiries.pop(name, None)
            self._sort_keys.pop(name, None)
        arrivals = self._read_headers(added.union(self._damaged))
        for group in list(self._groups) if dropped else ():
            names = self.names(group)
            if not dropped.isdisjoint(names):
                self._set(group, list(filterfalse(dropped.__contains__, names)))
        for group, names in arrivals.items():
            joined = self._groups.get(group, "")
            if joined and not self._sort_keys and joined[joined.rfind("/") + 1 :] < names[0]:
                self._set(group, [joined, *names])
            else:
                self._set(group, self.in_order(self.names(group) + names))
        return bool(dropped or arrivals)

    def _set(self, group: str, names: list[str]) -> None:
        self._groups[group] = "/".join(names)
        if not names:
            del self._groups[group]

    def _read_headers(self, names: set[str]) -> dict[str, list[str]]:
        arrivals: dict[str, list[str]] = {}
        self._damaged = []
        for name in sorted(names):
            stored = storage.load(os.path.join(self.folder, name), self._note_damage, header_only=True)
            if stored:
                group = self._group_of(stored.message)
                arrivals.setdefault(group, []).append(name)
                if expiry := expiry_of(stored.message):
                    self._expiries[name] = (expiry.timestamp(), group)
                if (standard := file_name(stored.message)) != name:
                    self._sort_keys[name] = standard
        return arrivals

    def _note_damage(self, path: str, cause: str) -> None:
        self._damaged.append(os.path.basename(path))
        self._on_damage(path, cause)

    def _save(self) -> None:
        if self._size() > SMALL_FOLDER:
            state = [
                self._stamp,
                self._checked_at,
                self._groups,
                self._expiries,
                self._sort_keys,
                self._damaged,
            ]
            caches.save(self._cache_path, self._cache_kind, state)
        else:
            caches.discard(self._cache_path)
