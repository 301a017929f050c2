"""One connection for a whole process, made again when it is needed, and the thread in which nats-py runs."""

from __future__ import annotations

import asyncio
import itertools
import logging
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from . import connect
from .access import Access
from .packets import Packet, Request, ServerError

Listener = Callable[[str | None], None]
"""Takes the subject of what was heard, or None when something may have been missed."""

# So many of the largest replies stay far below the 64 MiB at which a server drops a slow reader.
_IN_FLIGHT = 64

logging.getLogger("nats").addHandler(logging.NullHandler())
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()
_THREAD = "ainbox-nats"

# Given the way in which nats-py starts TLS, asyncio warns on stderr whenever the server ends a connection.
logging.getLogger("asyncio").addFilter(lambda record: record.threadName != _THREAD)


class _Replies:
    """What has come back for one call."""

    def __init__(self) -> None:
        self.packets: deque[Packet] = deque()
        self.failure: ServerError | None = None
        self.is_cut_off = False
        self.changed = asyncio.Event()

    async def add(self, message: Msg) -> None:
        self.packets.append(Packet(message.subject, message.data, message.headers or {}, message.reply))
        self.changed.set()

    async def next(self, seconds: float) -> Packet | None:
        if not (self.packets or self.failure or self.is_cut_off):
            self.changed.clear()
            timer = asyncio.get_running_loop().call_later(seconds, self.changed.set)
            await self.changed.wait()
            timer.cancel()
        if self.failure:
            raise self.failure
        return self.packets.popleft() if self.packets else None


class Connection:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._options = connect.options_for(access)
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._inbox = f"ainbox.{access.team}.reply.{os.urandom(9).hex()}"
        self._numbers = itertools.count()
        self._calls: dict[str, _Replies] = {}
        self._listeners: dict[tuple[str, Listener], Subscription | None] = {}

    async def server(self) -> tuple[str, int]:
        """Its version, and the most bytes that it takes in a message."""
        client = await self._connected()
        version = client.connected_server_version
        return f"{version.major}.{version.minor}.{version.patch}", client.max_payload

    async def ask(self, requests: Sequence[Request], timeout: float) -> list[Packet | None]:
        """None for each that had no answer when the connection broke, or after `timeout` silent seconds."""
        client = await self._connected()
        answers: list[Packet | None] = [None] * len(requests)
        sent = 0
        with self._call(client) as (number, replies):
            for answered in range(len(requests)):
                for subject, data, headers in requests[sent : answered + _IN_FLIGHT]:
                    await client.publish(
                        subject, data, f"{self._inbox}.{number}.{sent}", dict(headers) if headers else None
                    )
                    sent += 1
                if (packet := await replies.next(timeout)) is None:
                    self._drop(client)
                    break
                answers[int(packet.subject.rpartition(".")[2])] = packet
        return answers

    async def fetch(self, request: Request, most: int, timeout: float) -> tuple[list[Packet], str | None]:
        """A consumer's messages, and the status that ended them: empty after `most`, None after silence."""
        client = await self._connected()
        packets: list[Packet] = []
        with self._call(client) as (number, replies):
            inbox = f"{self._inbox}.{number}"
            subscription = await client.subscribe(inbox, cb=replies.add)
            await client.publish(request.subject, request.data, inbox)
            status = ""
            while len(packets) < most and not status:
                if (packet := await replies.next(timeout)) is None:
                    self._drop(client)
                    return packets, None
                if not (status := packet.status or ""):
                    packets.append(packet)
            await subscription.unsubscribe()
            return packets, status
        return packets, None

    async def listen(self, subject: str, listener: Listener) -> None:
        """Makes no connection: the next request does."""
        self._listeners[subject, listener] = None
        if self._client:
            with suppress(errors.Error):
                await self._subscribe(self._client, subject, listener)

    async def stop_listening(self, subject: str, listener: Listener) -> None:
        if subscription := self._listeners.pop((subject, listener), None):
            with suppress(errors.Error):
                await subscription.unsubscribe()

    async def _connected(self) -> Client:
        async with self._connecting:
            if self._client is None:
                client = self._client = await connect.to_any_server(
                    self._access, self._options, self._on_error
                )
                with suppress(errors.Error):  # The request that follows finds that it is closed.
                    await client.subscribe(f"{self._inbox}.*.*", cb=self._on_reply)
                    for subject, listener in list(self._listeners):
                        await self._subscribe(client, subject, listener)
                        listener(None)
                return client
            return self._client

    async def _subscribe(self, client: Client, subject: str, listener: Listener) -> None:
        async def hear(message: Msg) -> None:
            listener(message.subject)

        self._listeners[subject, listener] = await client.subscribe(subject, cb=hear)

    async def _on_reply(self, message: Msg) -> None:
        if replies := self._calls.get(message.subject.split(".")[-2]):
            await replies.add(message)

    @contextmanager
    def _call(self, client: Client) -> Iterator[tuple[str, _Replies]]:
        number = str(next(self._numbers))
        self._calls[number] = _Replies()
        try:
            yield number, self._calls[number]
        except errors.MaxPayloadError:
            raise ServerError("its max_payload is too small", "Raise it to the default, 1MB.") from None
        except (errors.Error, OSError):
            self._drop(client)
        finally:
            del self._calls[number]

    def _on_error(self, client: Client, error: Exception | None) -> None:
        if "permissions violation" in str(error):
            for replies in self._calls.values():
                replies.failure = ServerError(
                    str(error).removeprefix("nats: "), "Check the team's name, and this user's permissions."
                )
                replies.changed.set()
        elif not isinstance(error, errors.SlowConsumerError):
            self._drop(client)

    def _drop(self, client: Client) -> None:
        if client is not self._client:
            return
        self._client = None
        connect.disconnect(client)
        for replies in self._calls.values():
            replies.is_cut_off = True
            replies.changed.set()
        for _, listener in self._listeners:
            listener(None)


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


def event_loop() -> asyncio.AbstractEventLoop:
    """One for each process, since a thread does not survive a fork. It never keeps the process alive."""
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = _Loop()
            # What fails in a connection that was given up is of no interest, and is no traceback for stderr.
            loop.set_exception_handler(lambda loop, context: None)
            threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
        return _loops[os.getpid()]
