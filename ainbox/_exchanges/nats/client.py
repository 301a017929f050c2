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

from . import backoff
from .access import Access, access_to
from .location import parse_location
from .packets import Packet, Request, ServerError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from .connection import Connection, Listener

Result = TypeVar("Result")

PATIENCE_SECONDS = 20.0
"""Servers take up to ten seconds to elect a leader, and may need two rounds."""
_FIRST_TIMEOUT_SECONDS = 2.0
# One command asks several times, and should sit through a timeout only once.
_SLOW_FAILURE_HOLDS_SECONDS = 2.0
_OUT_OF_TIME = "it took longer than a hook may wait"
_TRY_LATER = "Nothing is lost; try again once the server can be reached."

_connections: dict[tuple[int, Access], Connection] = {}
_opening = threading.Lock()
_have_served: set[Access] = set()


class BlockingClient:
    def __init__(self, request: ExchangeRequest) -> None:
        self.location = parse_location(request.location)
        self.access = access_to(self.location, request)
        self.lost_replies = 0
        self._cache_folder = request.cache_folder
        self._slow_failure: tuple[float, UnreachableError] | None = None
        self._has_succeeded = False

    @cached_property
    def folder(self) -> str:
        """Where this user's processes share their locks and backoff for the exchange."""
        return os.path.join(self._cache_folder(), f"nats-{ids.digest(str(self.location))[:16]}")

    def server(self) -> tuple[str, int]:
        """Its version, and the most bytes that it takes in a message."""
        return self._run(lambda connection: connection.server())

    def ask_once(self, requests: Sequence[Request], timeout: float) -> list[Packet | None]:
        packets = self._run(lambda connection: connection.ask(requests, timeout))
        self.lost_replies += packets.count(None)
        return packets

    def fetch(self, request: Request, most: int, timeout: float) -> tuple[list[Packet], str | None]:
        return self._run(lambda connection: connection.fetch(request, most, timeout))

    def attempts(self, cause: str = "JetStream has no leader, or does not answer") -> Iterator[float]:
        """Break on success; when time is up, it raises. Yields each attempt's timeout in seconds."""
        give_up, pause = time.monotonic() + PATIENCE_SECONDS, 0.01
        timeout = _FIRST_TIMEOUT_SECONDS
        while True:
            start = time.monotonic()
            yield timeout
            if time.monotonic() - start >= timeout:
                timeout *= 1.5
            if time.monotonic() >= give_up:
                raise self._failed(
                    ServerError(cause, "Check that most of its servers are up.", was_slow=True)
                )
            with time_limit.spending():
                time.sleep(min(pause, time_limit.seconds_left()))
            pause = min(2 * pause, 0.5)

    @contextmanager
    def listening(self, subject: str, listener: Listener) -> Iterator[None]:
        """Subscribe. That is in effect before any later request, and survives reconnections."""
        connection = self._connection()
        _start(connection.listen(subject, listener)).result()
        try:
            yield
        finally:
            _start(connection.stop_listening(subject, listener))

    def note_served(self) -> None:
        """Mail came through, so a later timeout means only a slow server, and starts no backoff."""
        _have_served.add(self.access)

    def unreachable(self, cause: str, hint: str = "") -> UnreachableError:
        return UnreachableError(f"Cannot use the exchange at {self.location}: {cause}", hint or _TRY_LATER)

    def _run(self, call: Callable[[Connection], Coroutine[Any, Any, Result]]) -> Result:
        self._check_backoff()
        if not time_limit.seconds_left():
            raise self._failed(ServerError(_OUT_OF_TIME))
        from concurrent import futures

        running = _start(call(self._connection()))
        try:
            with time_limit.spending():
                result = running.result(time_limit.seconds_left() if time_limit.is_limited() else None)
        except futures.TimeoutError:
            raise self._failed(ServerError(_OUT_OF_TIME)) from None
        except ServerError as failure:
            raise self._failed(failure) from None
        finally:
            running.cancel()
        if not self._has_succeeded and not time_limit.is_limited():
            self._has_succeeded = True
            backoff.note_success(self._backoff_path)
        return result

    def _check_backoff(self) -> None:
        if self._slow_failure and time.monotonic() < self._slow_failure[0]:
            raise self._slow_failure[1].with_traceback(None)
        if time_limit.is_limited() and (left := backoff.seconds_left(self._backoff_path)):
            raise self.unreachable(
                f"it failed a moment ago, so hooks leave it alone for {math.ceil(left)} s",
                "`mailbox sync` tries now.",
            )

    def _failed(self, failure: ServerError) -> UnreachableError:
        error = self.unreachable(failure.cause, failure.hint)
        self._has_succeeded = False
        if time_limit.is_limited() and self.access not in _have_served:
            backoff.note_failure(self._backoff_path)
        if failure.was_slow:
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
