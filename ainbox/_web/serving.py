"""Listening on loopback until the person stops it."""

from __future__ import annotations

import errno
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from ainbox._api import Mailbox
from ainbox._core.errors import ConflictError, InvalidValueError

from .app import application
from .guard import Guard
from .worker import Worker

_LOOPBACK = "127.0.0.1"
_GRACE_SECONDS = 20


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, worker: Worker, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._worker = worker
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._worker.changes.close()  # An open page always has a request waiting.
        await super().shutdown(sockets)


def serve(mailbox: Mailbox, port: int, announce: Callable[[str], None]) -> None:
    token = secrets.token_urlsafe(24)
    with _listener(port) as listener, Worker(mailbox) as worker, suppress(KeyboardInterrupt):
        config = uvicorn.Config(
            Guard(application(worker), token),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        _Server(config, worker, lambda: announce(url)).run([listener])


def _listener(port: int) -> socket.socket:
    remedy = "Give another --port, or none."
    if not 0 <= port < 2**16:
        raise InvalidValueError(f"There is no port {port}", remedy)
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConflictError(f"Port {port} is in use", remedy) from None
        cause = os.strerror(error.errno or 0)
        raise InvalidValueError(f"Cannot listen on port {port}: {cause}", remedy) from None
