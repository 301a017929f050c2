"""How much mail lies unread in other agents' workspaces. Nothing is written there."""

from __future__ import annotations

import os
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.exchange.interface import Backlog
from ainbox._core.exchange.liveness import Place
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import storage
from ainbox._core.message.index import FolderIndex
from ainbox._core.system import caches

EMPTY = Backlog(0, None)


class Inboxes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._counted: dict[str, dict[str, Backlog]] = {}

    def unread(self, agent: str, place: Place) -> Backlog:
        """The agent's own count, unless the folder can be seen from here and has changed since."""
        with suppress(OSError, ValueError):
            if place.is_local:
                folder = Workspace(place.workspace).inbox
                stamp = caches.change_stamp(folder)
                if not stamp:
                    return EMPTY
                if not place.unread or place.unread.get("stamp") != stamp:
                    return self._count(folder).get(agent, EMPTY)
        return place.backlog

    def _count(self, folder: str) -> dict[str, Backlog]:
        if folder not in self._counted:
            cache = os.path.join(self._context.shared_cache(), f"inbox-{caches.short_name(folder)}")
            index = FolderIndex(folder, cache, lambda message: message.to, storage.ignore_damage)
            self._counted[folder] = index.backlogs()
        return self._counted[folder]
