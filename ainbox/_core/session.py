"""One agent in one workspace: what every rule needs in order to act."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from . import caches, files
from .errors import MailboxError, storage_error
from .exchange import Exchange, ExchangeRequest
from .message import Message
from .settings import Settings
from .workspace import Workspace

if TYPE_CHECKING:
    from .events import Event, EventKind


class Extensions(Protocol):
    """What the core asks of plugins."""

    def open_exchange(self, request: ExchangeRequest) -> Exchange: ...

    def has_observers(self) -> bool: ...

    def tell_observers(self, event: Event) -> None: ...


class Session:
    def __init__(
        self, workspace: Workspace, settings: Settings, extensions: Extensions, warn: Callable[[str], None]
    ) -> None:
        self.workspace = workspace
        self.settings = settings
        self.warn = warn
        self.damaged: dict[str, str] = {}
        """The cause for each file that was passed over."""
        self.progress: Callable[[str, int, int | None], None] = lambda step, done, total: None
        """Told how far a step that may be long has come. The total is None if it is not known."""
        self._extensions = extensions
        self._failures: dict[str, str] = {}

    @property
    def agent(self) -> str:
        return self.settings.agent.value

    @cached_property
    def exchange(self) -> Exchange:
        location = self.settings.shared_root.value
        return self._extensions.open_exchange(
            ExchangeRequest(location, self._shared_cache, self.report_damage)
        )

    def emit(self, kind: EventKind, messages: Iterable[Message]) -> None:
        """Call this with no lock held, since an observer may use the mailbox itself."""
        for message in messages:
            if not self._extensions.has_observers():
                return
            from .events import Event

            event = Event(kind=kind, message=message, agent=self.agent, workspace=self.workspace.path)
            self._extensions.tell_observers(event)

    @contextmanager
    def carrying_on(self, consequence: str) -> Iterator[None]:
        """For a step that the command can do without: its failure is a warning, once while it lasts."""
        try:
            yield
        except (MailboxError, OSError) as error:
            failure = f"{consequence}: {storage_error(error) if isinstance(error, OSError) else error}"
            if self._failures.get(consequence) != failure:
                self._failures[consequence] = failure
                self.warn(failure)
        else:
            self._failures.pop(consequence, None)

    def report_damage(self, place: str, cause: str) -> None:
        """Warn once for each state of a file, since an agent pays for a warning on every call."""
        if self.damaged.get(place) == cause:
            return
        self.damaged[place] = cause
        with suppress(OSError):
            state = f"{self.workspace.path} {place} {cause} {os.lstat(place).st_mtime_ns}"
            folder = self.workspace.cache if self.workspace.exists() else caches.user_cache_folder()
            marker = os.path.join(folder, "reported", caches.short_name(state))
            if os.path.exists(marker):
                return
            if not self.settings.unasked:  # Nobody may be reading, so the next command warns too.
                files.replace(marker, b"", durable=False)
        self.warn(f"Skipped {place}: {cause}. Mend the file, or move it away.")

    def _shared_cache(self) -> str:
        """One folder for all of the user's workspaces, unless a sandbox keeps us out of it."""
        folder = caches.user_cache_folder()
        nearest = folder
        while not os.path.exists(nearest) and nearest != os.path.dirname(nearest):
            nearest = os.path.dirname(nearest)
        return folder if os.access(nearest, os.W_OK) or not self.workspace.exists() else self.workspace.cache
