"""Blocking calls to the servers: repeated through a change of leader, and bounded in time."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ainbox._core.errors import UnreachableError
from ainbox._core.exchange.interface import ExchangeRequest
from ainbox._core.message import ids
from ainbox._core.system import time_limit
from ainbox._core.system.extras import needing

from . import backoff, location
from .access import Access, access_to
from .packets import Packet, Refusal, Request

if TYPE_CHECKING:
    from concurrent.futures import Future

    from .connection import Connection, Listener

Result = TypeVar("Result")

PATIENCE_SECONDS = 20.0
"""Servers take up to ten seconds to elect a leader, and may need two rounds."""
_FIRST_SILENCE_SECONDS = 2.0
# One command asks several times, and should sit through a timeout only once.
_SLOW_FAILURE_HOLDS_SECONDS = 2.0
_OUT_OF_TIME = "it took longer than a hook may wait"
_TRY_LATER = "Nothing is lost; try again once the server can be reached."

_connections: dict[tuple[int, Access], Connection] = {}
_opening = threading.Lock()
_have_served: set[Access] = set()


class Link:
    def __init__(self, request: ExchangeRequest) -> None:
        self.place = location.parse(request.location)
        self.access = access_to(self.place, request)
        self.lost_replies = 0
        self._cache_folder = request.cache_folder
        self._slow_failure: tuple[float, UnreachableError] | None = None
        self._has_succeeded = False

    @cached_property
    def folder(self) -> str:
        """For what this user's processes tell each other about the exchange."""
        return os.path.join(self._cache_folder(), f"nats-{ids.digest(str(self.place))[:16]}")

    def server(self) -> tuple[str, int]:
        """Its version, and the most bytes that it takes in a message."""
        return self._run(lambda connection: connection.server())

    def ask_once(self, requests: Sequence[Request], silence: float) -> list[Packet | None]:
        packets = self._run(lambda connection: connection.ask(requests, silence))
        self.lost_replies += packets.count(None)
        return packets

    def fetch(self, request: Request, most: int, silence: float) -> tuple[list[Packet], str | None]:
        return self._run(lambda connection: connection.fetch(request, most, silence))

    def attempts(self, trouble: str = "JetStream has no leader, or does not answer") -> Iterator[float]:
        """Leave the loop on success, or it ends in an error. Yields how long to bear silence this time."""
        give_up, pause = time.monotonic() + PATIENCE_SECONDS, 0.01
        silence = _FIRST_SILENCE_SECONDS
        while True:
            start = time.monotonic()
            yield silence
            if time.monotonic() - start >= silence:
                silence *= 1.5
            if time.monotonic() >= give_up:
                raise self._failed(Refusal(trouble, "Check that most of its servers are up.", was_slow=True))
            with time_limit.spending():
                time.sleep(min(pause, time_limit.seconds_left()))
            pause = min(2 * pause, 0.5)

    @contextmanager
    def listening(self, subject: str, listener: Listener) -> Iterator[None]:
        """It holds for whatever is asked after it, and lasts through any number of reconnections."""
        connection = self._connection()
        _start(connection.listen(subject, listener)).result()
        try:
            yield
        finally:
            _start(connection.stop_listening(subject, listener))

    def note_served(self) -> None:
        """A hook that got its mail has a distant server at worst, and a pause would only delay the next."""
        _have_served.add(self.access)

    def unreachable(self, cause: str, hint: str = "") -> UnreachableError:
        return UnreachableError(f"Cannot use the exchange at {self.place}: {cause}", hint or _TRY_LATER)

    def _run(self, call: Callable[[Connection], Coroutine[Any, Any, Result]]) -> Result:
        self._refuse_if_pausing()
        if not time_limit.seconds_left():
            raise self._failed(Refusal(_OUT_OF_TIME))
        from concurrent import futures

        running = _start(call(self._connection()))
        try:
            with time_limit.spending():
                result = running.result(time_limit.seconds_left() if time_limit.is_limited() else None)
        except futures.TimeoutError:
            raise self._failed(Refusal(_OUT_OF_TIME)) from None
        except Refusal as refusal:
            raise self._failed(refusal) from None
        finally:
            running.cancel()
        if not self._has_succeeded and not time_limit.is_limited():
            self._has_succeeded = True
            backoff.note_success(self._backoff_path)
        return result

    def _refuse_if_pausing(self) -> None:
        if self._slow_failure and time.monotonic() < self._slow_failure[0]:
            raise self._slow_failure[1].with_traceback(None)
        if time_limit.is_limited() and (left := backoff.seconds_left(self._backoff_path)):
            raise self.unreachable(
                f"it failed a moment ago, so hooks leave it alone for {math.ceil(left)} s",
                "`mailbox sync` tries now.",
            )

    def _failed(self, refusal: Refusal) -> UnreachableError:
        error = self.unreachable(refusal.cause, refusal.hint)
        self._has_succeeded = False
        if time_limit.is_limited() and self.access not in _have_served:
            backoff.note_failure(self._backoff_path)
        if refusal.was_slow:
            self._slow_failure = (time.monotonic() + _SLOW_FAILURE_HOLDS_SECONDS, error)
        return error

    @property
    def _backoff_path(self) -> str:
        return os.path.join(self.folder, "backoff")

    def _connection(self) -> Connection:
        key = (os.getpid(), self.access)
        with _opening:
            if key not in _connections:
                with needing("nats", "An exchange on NATS"):
                    from .connection import Connection
                _connections[key] = Connection(self.access)
            return _connections[key]


def _start(coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
    import asyncio

    from .connection import event_loop

    return asyncio.run_coroutine_threadsafe(coroutine, event_loop())
