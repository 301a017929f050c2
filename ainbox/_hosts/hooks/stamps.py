"""Writing the stamp with which `idle.py` lets the next hook end early."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable
from typing import Any

from ainbox._core.system import caches, files

from . import idle


class Stamp:
    """Call `watch` with a path before you read from it, so that a change in between is not missed."""

    def __init__(self, host: str, payload: dict[str, Any], kind: str = idle.OF_NOTICES) -> None:
        self._path = idle.stamp_path(host, payload, kind)
        self._circumstances = idle.circumstances(payload)
        self._paths: dict[str, list[int]] = {}
        self._from = time.time()
        self._until = self._from + 3600
        self.unless: list[str] = []
        """Words in a host's input that call for a full run."""
        self.failures: list[str] = []
        """What the run had to leave undone."""
        if self._path:
            caches.discard(self._path)

    def watch(self, paths: Iterable[str]) -> None:
        for path in paths:
            if not caches.is_settled(max(self._paths.setdefault(path, idle.fingerprint(path)))):
                self.expire_in(0)

    def expire_in(self, seconds: float) -> None:
        self.expire_at(self._from + seconds)

    def expire_at(self, moment: float) -> None:
        self._until = min(self._until, moment)

    def save(self, events: Iterable[str], tools: Iterable[str] = ()) -> None:
        """With `tools`, it holds only for those."""
        if self._path and self._until > time.time():
            stamp = {
                "events": list(events),
                "tools": list(tools),
                "from": self._from,
                "until": self._until,
                "circumstances": self._circumstances,
                "unless": self.unless,
                "paths": self._paths,
            }
            files.replace(self._path, json.dumps(stamp).encode(), durable=False)
