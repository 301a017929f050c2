"""Half-written text, kept in the user's own folder so that it outlasts the server and its port."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from ainbox._core.config import paths
from ainbox._core.context import Context
from ainbox._core.errors import typed_errors
from ainbox._core.message import ids
from ainbox._core.system import files


class Drafts:
    """One person's at one exchange, by the id of their form. Only the page's script looks inside."""

    def __init__(self, context: Context) -> None:
        self.owner = ids.digest(context.exchange.location, context.agent)[:16]
        self._folder = os.path.join(paths.global_folder(), "state", "web-drafts", self.owner)

    def all(self) -> dict[str, str]:
        found: dict[str, str] = {}
        with files.if_accessible():
            for name in sorted(files.list_folder(self._folder)):
                if name.endswith(".json"):
                    with suppress(ValueError, TypeError):
                        id, draft = json.loads(files.read_bytes(os.path.join(self._folder, name)) or b"")
                        found[id] = draft
        return found

    def save(self, id: str, draft: str) -> None:
        """An empty one is removed."""
        path = os.path.join(self._folder, f"{ids.digest(id)[:32]}.json")
        with typed_errors():
            if draft:
                files.replace(path, json.dumps([id, draft]).encode())
            else:
                files.remove(path)
