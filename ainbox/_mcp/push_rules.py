"""The channel's settings as a running server needs them: always current, and never failing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ainbox._core.config import channel_settings
from ainbox._core.config.settings import Settings
from ainbox._core.errors import MailboxError, typed_errors
from ainbox._core.system import caches

from .settings import ENABLED, POLL_INTERVAL, SYNC_INTERVAL

_SHORTEST_SYNC_SECONDS = 0.25


class PushRules:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._stamp: int | None = None
        self.version = 0
        """Counts the times that the settings may have changed."""
        self.refresh()

    def refresh(self) -> None:
        stamp = None
        with suppress(OSError):
            stamp = caches.change_stamp(channel_settings.path())
        if stamp is None or stamp != self._stamp:
            self._stamp = stamp if stamp is not None and caches.is_settled(stamp) else None
            self.version += 1
            self._load()

    def admits(self, sender: str | None) -> bool:
        self.refresh()
        return self.enabled and self._admission(sender)

    def _load(self) -> None:
        current = Settings.of_user()
        self.enabled = False
        self.poll_seconds = POLL_INTERVAL.default / 1000
        self.sync_seconds = 0.0
        self._admission = channel_settings.admission(self._warn)
        with self._unless_faulty("No events are pushed"):
            self.enabled = current.get(ENABLED)
        with self._unless_faulty("The default interval is used"):
            self.poll_seconds = current.get(POLL_INTERVAL) / 1000
        with self._unless_faulty("Auto sync is off"):
            if interval := current.get(SYNC_INTERVAL):
                self.sync_seconds = max(interval / 1000, _SHORTEST_SYNC_SECONDS)

    @contextmanager
    def _unless_faulty(self, consequence: str) -> Iterator[None]:
        try:
            with typed_errors():
                yield
        except MailboxError as error:
            self._warn(f"{consequence}: {error}")
