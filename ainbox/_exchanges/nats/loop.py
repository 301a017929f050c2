"""The thread in which nats-py runs. It never keeps the process from ending."""

from __future__ import annotations

import asyncio
import logging
import os
import socket
import threading
from concurrent.futures import Future
from typing import Any

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()
_THREAD = "ainbox-nats"

# Given the way in which nats-py starts TLS, asyncio warns on stderr whenever the server ends a connection.
logging.getLogger("asyncio").addFilter(lambda record: record.threadName != _THREAD)


class _Loop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        """asyncio's own threads are joined at exit, and a name server may take half a minute to fail."""
        answer: Future[Any] = Future()

        def look_up() -> None:
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(socket.getaddrinfo(host, port, **options))
                except (OSError, UnicodeError) as error:
                    answer.set_exception(error)

        threading.Thread(target=look_up, daemon=True).start()
        return await asyncio.wrap_future(answer)


def running() -> asyncio.AbstractEventLoop:
    """One for each process: a thread does not survive a fork."""
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = _Loop()
            # What fails in a connection that was given up is of no interest, and is no traceback for stderr.
            loop.set_exception_handler(lambda loop, context: None)
            threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
        return _loops[os.getpid()]
