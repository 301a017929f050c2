"""The server's reports of new mail. While a waiter subscribes to them, it need not keep asking for mail."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from ainbox._core.wait import WATCH_TRUSTED_SECONDS

from .location import token
from .team import Team


class MailNews:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._recipients: set[str] = set()
        self._wakes: list[Callable[[], None]] = []
        self._subscriptions = ExitStack()
        self._lock = threading.Lock()
        self._heard: dict[str, set[str]] = {}
        self._asked_at: dict[str | None, float] = {}

    @contextmanager
    def listening(self, wake: Callable[[], None]) -> Iterator[None]:
        self._wakes.append(wake)
        try:
            for recipient in self._recipients if len(self._wakes) == 1 else ():
                self._listen(recipient)
            yield
        finally:
            self._wakes.remove(wake)
            if not self._wakes:
                self._subscriptions.close()
                self._asked_at.clear()

    def follow(self, recipient: str) -> None:
        """Only one's own mail is listened for, so that a message wakes one agent and not the team."""
        if recipient not in self._recipients:
            self._recipients.add(recipient)
            if self._wakes:
                self._listen(recipient)

    def is_time_to_ask(self, recipient: str | None) -> bool:
        """None stands for the expired mail of all."""
        with self._lock:
            if time.monotonic() - self._asked_at.get(recipient, -math.inf) < WATCH_TRUSTED_SECONDS:
                return False
            if self._wakes:
                self._asked_at[recipient] = time.monotonic()
            return True

    def ask_next_time(self) -> None:
        with self._lock:
            self._asked_at.clear()

    def take(self, recipient: str) -> set[str]:
        """The subjects that were announced since the last call."""
        with self._lock:
            return self._heard.pop(recipient, set())

    def forget(self, recipient: str, subjects: set[str]) -> None:
        with self._lock:
            self._heard.get(recipient, set()).difference_update(subjects)

    def _listen(self, recipient: str) -> None:
        pattern = f"{self._team.mail_news}.{token(recipient)}.*.*.*"
        self._subscriptions.enter_context(
            self._team.client.listening(pattern, partial(self._hear, recipient))
        )

    def _hear(self, recipient: str, news: str | None) -> None:
        if news is None:
            self.ask_next_time()
        else:
            subject = self._team.mail_prefix + news.removeprefix(self._team.mail_news)
            with self._lock:
                self._heard.setdefault(recipient, set()).add(subject)
        for wake in list(self._wakes):
            wake()
