"""For `mailbox doctor`: the connection, the clocks, the replicas and the credentials."""

from __future__ import annotations

import ipaddress
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, MailboxError
from ainbox._core.system import clock
from ainbox._plugins.checks import Finding, fault

from . import settings
from .exchange import NatsExchange
from .packets import api
from .stream import Answer, Stream
from .team import Team

_TOLERATED_SKEW_SECONDS = 5
_SAFE_CLUSTER = (2, 10)
_NEARLY_FULL = 0.8


def findings(context: Context) -> Iterator[Finding]:
    """An exchange that cannot be used at all is reported by the check that every exchange gets."""
    with suppress(MailboxError):
        if isinstance(exchange := context.exchange, NatsExchange):
            yield from _credentials(exchange.team)
            yield from _server(exchange.team)


def _server(team: Team) -> Iterator[Finding]:
    version, _ = team.client.server()
    streams = {stream: stream.ensure() for stream in (team.mail, team.bucket)}
    yield from _settings(streams)  # Before the probe, which a full bucket refuses.
    before = time.time()
    team.write_probe()
    after = time.time()
    copies = min(info["config"]["num_replicas"] for info in streams.values())
    message = (
        f"nats-server {version}, a write takes {(after - before) * 1000:.0f} ms, "
        f"{streams[team.mail]['state']['messages']} waiting, {copies} {'copy' if copies == 1 else 'copies'}"
    )
    yield Finding(check="nats", status="ok", message=message)
    if copies > 1 and tuple(map(int, version.split(".")[:2])) < _SAFE_CLUSTER:
        yield _warning(
            f"replicas on nats-server {version} can drift apart", "Run 2.10 or newer in a cluster."
        )
    if probe := team.read_probe():
        yield _clocks(clock.parse_time(probe.time).timestamp(), before, time.time())


def _settings(streams: dict[Stream, Answer]) -> Iterator[Finding]:
    for stream, info in streams.items():
        yield from _losses(stream, info["config"])
    try:
        for stream, info in streams.items():
            yield from _replicas(stream, info)
            yield from _size(stream, info)
    except InvalidValueError as error:
        yield fault("nats", error)


def _clocks(stored_at: float, earliest: float, latest: float) -> Finding:
    """`stored_at` is in whole seconds, by the server's clock."""
    ahead, behind = earliest - stored_at - 1, stored_at - latest
    if max(ahead, behind) <= _TOLERATED_SKEW_SECONDS:
        return Finding(check="clocks", status="ok", message="this machine's agrees with the server's")
    skew = f"{ahead:.0f} s ahead of" if ahead > 0 else f"{behind:.0f} s behind"
    return Finding(
        check="clocks",
        status="fault",
        message=f"this machine's is {skew} the server's",
        remedy="Turn on time synchronisation on both: expiry, deadlines and reservations go by each clock.",
    )


def _replicas(stream: Stream, info: Answer) -> Iterator[Finding]:
    present, wanted = info["config"]["num_replicas"], settings.REPLICAS.get()
    if wanted and wanted != present:
        yield _warning(
            f"nats_replicas is {wanted}, but the stream {stream.name} was made with {present}",
            f"Run `nats stream edit {stream.name} --replicas {wanted}`, or change the setting.",
            fix=partial(_update, stream, num_replicas=wanted) if wanted > present else None,
        )
    for replica in (info.get("cluster") or {}).get("replicas") or ():
        if replica.get("offline"):
            yield _warning(f"the server {replica.get('name')} of {stream.name} is offline", "Start it again.")


def _size(stream: Stream, info: Answer) -> Iterator[Finding]:
    """It is never lowered here, since the server would drop what no longer fits."""
    present, wanted = info["config"].get("max_bytes", -1), settings.MAX_BYTES.get()
    if wanted and 0 < present < wanted:
        yield _warning(
            f"nats_max_bytes is {wanted}, but the stream {stream.name} was made with {present}",
            f"Run `nats stream edit {stream.name} --max-bytes {wanted}`, or change the setting.",
            fix=partial(_update, stream, max_bytes=wanted),
        )
    elif 0 < present * _NEARLY_FULL < (used := info["state"]["bytes"]):
        yield _warning(
            f"the stream {stream.name} is nearly full, with {used} of its {present} bytes",
            "Raise nats_max_bytes, and run `mailbox doctor --fix`.",
        )


def _losses(stream: Stream, config: Answer) -> Iterator[Finding]:
    """Somebody else may have made or edited the stream."""
    is_limited = max(config.get("max_bytes", -1), config.get("max_msgs", -1)) > 0
    if config.get("max_age") or (is_limited and config.get("discard") != "new"):
        yield Finding(
            check="nats",
            status="fault",
            message=f"the stream {stream.name} is set to drop its oldest messages",
            remedy=f"Run `nats stream edit {stream.name} --discard new --max-age 0`.",
        )


def _update(stream: Stream, **changes: int) -> None:
    stream.call(api(f"STREAM.UPDATE.{stream.name}", **{**stream.ensure()["config"], **changes}))


def _credentials(team: Team) -> Iterator[Finding]:
    login = team.client.access.login
    if (login.password or login.token) and not all(map(_is_private, team.client.location.servers)):
        yield _warning("nats:// does not insist on TLS, so the login can be overheard", "Use tls://.")
    for path in filter(None, (settings.CREDENTIALS.get(), settings.KEY.get())):
        if sys.platform != "win32" and os.path.isfile(path) and os.stat(path).st_mode & 0o004:
            yield _warning(f"anyone on this machine may read {path}", "Run `chmod 600` on it.")


def _is_private(server: str) -> bool:
    scheme, _, address = server.partition("://")
    host = address.rpartition(":")[0].strip("[]")
    with suppress(ValueError):
        return scheme == "tls" or host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def _warning(message: str, remedy: str, fix: Callable[[], None] | None = None) -> Finding:
    return Finding(check="nats", status="warning", message=message, remedy=remedy, fix=fix)
