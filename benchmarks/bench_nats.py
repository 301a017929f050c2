"""The exchange on NATS beside bare nats-py, on a server of its own. No inbox is written or synced."""

from __future__ import annotations

import asyncio
import itertools
import multiprocessing
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import nats
from nats.js import JetStreamContext
from nats.js.api import RetentionPolicy

from ainbox import Message
from ainbox._core.exchange.interface import ExchangeRequest
from ainbox._core.message import format
from ainbox._core.message.storage import BATCH_MESSAGES, refuse_damage
from ainbox._core.system import clock
from ainbox._exchanges.nats.exchange import NatsExchange

from .harness import Bench, Figure, Ratio, Timer

MESSAGES = 8 * BATCH_MESSAGES
WAKE_UPS = 200
_IDLE_SECONDS = 0.02
_numbers = itertools.count()


def _message() -> Message:
    return Message(
        id=f"m{next(_numbers)}",
        to="bob",
        sender="alice",
        subject="Plan",
        sent_at=clock.now(),
        body="x" * 1000,
    )


def _exchange(url: str, cache: str) -> NatsExchange:
    return NatsExchange(ExchangeRequest(f"{url}/bench", lambda: cache, refuse_damage))


def _take(exchange: NatsExchange, on_message: Callable[[], object] = lambda: None) -> int:
    taken = 0
    for claiming in exchange.claims("bob"):
        with claiming as claim:
            for parcel in claim.parcels:
                on_message()
                claim.acknowledge(parcel)
                taken += 1
    return taken


async def _bare(url: str) -> JetStreamContext:
    stream = (await nats.connect(url)).jetstream()
    await stream.add_stream(name="bare", subjects=["bare.*"], retention=RetentionPolicy.WORK_QUEUE)
    return stream


@contextmanager
def _server(program: str, folder: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--jetstream", "--store_dir", folder, "--addr", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            next(line for line in process.stderr or () if b"Server is ready" in line)
            yield f"nats://127.0.0.1:{port}"
        finally:
            process.kill()


def _our_throughput(exchange: NatsExchange) -> float:
    batches = [[_message() for _ in range(BATCH_MESSAGES)] for _ in range(MESSAGES // BATCH_MESSAGES)]
    start = time.perf_counter()
    for batch in batches:
        exchange.publish(batch)
    assert _take(exchange) == MESSAGES
    return time.perf_counter() - start


async def _bare_throughput(stream: JetStreamContext) -> float:
    """With the same promises: the server confirms each message, and each acknowledgement."""
    data = format.render(_message()).encode()
    reader = await stream.pull_subscribe("bare.many", "many")
    start = time.perf_counter()
    for _ in range(MESSAGES // BATCH_MESSAGES):
        ids = ({"Nats-Msg-Id": str(next(_numbers))} for _ in range(BATCH_MESSAGES))
        await asyncio.gather(*[await stream.publish_async("bare.many", data, headers=one) for one in ids])
    taken = 0
    while taken < MESSAGES:
        batch = await reader.fetch(min(BATCH_MESSAGES, MESSAGES - taken))
        await asyncio.gather(*(message.ack_sync(30) for message in batch))
        taken += len(batch)
    return time.perf_counter() - start


def _our_waiter(url: str, cache: str, pipe: Connection) -> None:
    exchange = _exchange(url, cache)
    changed = threading.Event()
    with exchange.on_mail(changed.set):
        while True:
            changed.clear()
            _take(exchange, lambda: pipe.send(None))
            changed.wait(2)


def _bare_waiter(url: str, cache: str, pipe: Connection) -> None:
    async def wait() -> None:
        reader = await (await _bare(url)).pull_subscribe("bare.one", "one")
        while True:
            (message,) = await reader.fetch(1, timeout=None)
            pipe.send(None)
            await message.ack_sync(30)

    asyncio.run(wait())


@contextmanager
def _waking(
    waiter: Callable[[str, str, Connection], None], url: str, cache: str, publish: Callable[[], object]
) -> Iterator[Timer]:
    """From the call that publishes until a waiting process has the message."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=waiter, args=(url, cache, theirs))
    process.start()
    theirs.close()  # So that a waiter's death ends the wait.

    def timed() -> float:
        time.sleep(_IDLE_SECONDS)
        start = time.perf_counter()
        publish()
        ours.recv()
        return time.perf_counter() - start

    try:
        yield timed
    finally:
        process.kill()


def _noting(timer: Timer, times: list[float]) -> Timer:
    def timed() -> float:
        times.append(timer())
        return times[-1]

    return timed


def measure(bench: Bench) -> Iterator[Figure]:
    if not (program := shutil.which("nats-server")):
        print("nats-server is not installed, so the exchange on NATS is not measured.", file=sys.stderr)
        return
    folder = str(bench.place("nats").shared)
    with _server(program, folder) as url:
        run = asyncio.new_event_loop().run_until_complete
        exchange, stream = _exchange(url, folder), run(_bare(url))
        ours: list[float] = []
        bare: list[float] = []
        timers = (
            _noting(lambda: _our_throughput(exchange), ours),
            _noting(lambda: run(_bare_throughput(stream)), bare),
        )
        slower = Ratio(*timers, 9).median(bench.rounds)  # Now, since the next rows use its times.
        yield Figure("NATS: store, take and acknowledge 1 KB messages, against bare nats-py", slower, 2)
        for whose, times in (("ours", ours), ("bare nats-py", bare)):
            yield Figure(f"NATS: messages a second, {whose}", MESSAGES / statistics.median(times), None, "/s")

        ours, bare, data = [], [], format.render(_message()).encode()
        with (
            _waking(_our_waiter, url, folder, lambda: exchange.publish([_message()])) as our_timer,
            _waking(_bare_waiter, url, folder, lambda: run(stream.publish("bare.one", data))) as bare_timer,
        ):
            slower = Ratio(_noting(our_timer, ours), _noting(bare_timer, bare), WAKE_UPS).median(bench.rounds)
        yield Figure("NATS: waking a waiting process, against bare nats-py", slower, None)
        for whose, times in (("ours", ours), ("bare nats-py", bare)):
            yield Figure(f"NATS: wake-up, {whose}", statistics.median(times) * 1e6, None, " µs")
        run(stream._nc.close())
