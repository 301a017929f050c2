"""What wakers remember: which of them is a session's, how often it was woken, and for what."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from ainbox._core.config import host_sessions
from ainbox._core.notices import Announced
from ainbox._core.system import caches, files, locks, processes, state_files
from ainbox._hosts import sessions
from ainbox._hosts.hooks import idle

from . import settings

_ENDING = ".waker.json"


class WakerState:
    """The state file of one session. It belongs to the waker that called `take_over` last."""

    def __init__(self, host: str, session_id: str) -> None:
        self._session_id = session_id
        self._path = sessions.state_prefix(host, session_id) + _ENDING
        self._token = os.urandom(6).hex()

    def load(self) -> dict[str, Any]:
        return state_files.load(self._path)

    def note(self, **facts: object) -> None:
        with _locked():
            state_files.update(self._path, session=self._session_id, **facts)

    def take_over(self) -> None:
        self.note(token=self._token, waker=processes.mark(os.getpid()), watching=None)

    def is_current(self) -> bool:
        return self.load().get("token") == self._token

    def note_watching(self, agent: str | None) -> None:
        with _locked():
            if self.is_current():
                state_files.update(self._path, watching=agent)

    def count_wake_up(self, workspace: str, agent: str, keys: set[str], waiting: set[str]) -> bool:
        """False if this waker was replaced, or a session of that name has been woken for all of `keys`."""
        with _locked():
            before = woken_for(workspace, agent)
            if not self.is_current() or keys <= before:
                return False
            state_files.update(_agents_path(workspace, agent), keys=sorted(keys | (before & waiting)))
            entry = self.load()
            prompted = session_of(entry).prompted
            state_files.update(self._path, in_a_row=in_a_row(entry) + 1, after_prompt=prompted)
            return True


def in_a_row(entry: dict[str, Any]) -> int:
    """The wake-ups since the user last wrote. Times are only tested for equality, as the clock may jump."""
    count = entry.get("in_a_row")
    is_same_prompt = entry.get("after_prompt") == session_of(entry).prompted
    return count if isinstance(count, int) and is_same_prompt else 0


def is_at_limit(entry: dict[str, Any]) -> bool:
    return in_a_row(entry) >= settings.limit()


def session_of(entry: dict[str, Any]) -> host_sessions.Session:
    return host_sessions.load(str(entry.get("session")))


def watching() -> Iterator[dict[str, Any]]:
    """The entry of each session beside which a waker waits."""
    folder = idle.state_folder()
    for name in files.list_folder(folder):
        entry = state_files.load(os.path.join(folder, name)) if name.endswith(_ENDING) else {}
        if entry.get("watching") and processes.condition(entry.get("waker")) != "ended":
            yield entry


def woken_for(workspace: str, agent: str) -> set[str]:
    return Announced(state_files.load(_agents_path(workspace, agent)).get("keys")).keys


def _agents_path(workspace: str, agent: str) -> str:
    name = caches.short_name(workspace) + caches.short_name(agent)
    return os.path.join(idle.state_folder(), f"{name}.woken.json")


def _locked() -> AbstractContextManager[None]:
    return locks.locked(os.path.join(idle.state_folder(), "wakers.lock"))
