"""Connecting to whichever of the servers answers first."""

from __future__ import annotations

import asyncio
import base64
import random
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nats import errors
from nats.aio.client import Client

from ainbox._core.errors import InvalidValueError
from ainbox._core.system.extras import needing
from ainbox._core.system.machine import socket_error_text

from .access import Access, Login
from .packets import ServerError

_CONNECT_SECONDS = 5
# A frozen server accepts a connection and then says nothing, so the next is not kept waiting for it.
_HEAD_START_SECONDS = 0.2
_PING_SECONDS = 30
_NEVER_FULL = 2**30
_closing: set[asyncio.Task[None]] = set()

ErrorHandler = Callable[[Client, Exception | None], None]
"""Takes a client that was connected, and its error, or None once it is closed."""


def options_for(access: Access) -> dict[str, Any]:
    options = _login_options(access.login)
    if access.servers[0].startswith("tls:"):
        options["tls"] = _tls_context(access)
    return options


async def to_any_server(access: Access, options: dict[str, Any], handle_error: ErrorHandler) -> Client:
    """Only servers in the URL are tried. Those that a server advertises are not trusted with the login."""
    waiting = random.sample(access.servers, len(access.servers))
    attempts: set[asyncio.Task[Client]] = set()
    failures = []
    try:
        while waiting or attempts:
            if waiting:
                attempts.add(asyncio.create_task(_connect(waiting.pop(), options, handle_error)))
            done, attempts = await asyncio.wait(
                attempts, timeout=_HEAD_START_SECONDS if waiting else None, return_when="FIRST_COMPLETED"
            )
            failures += [failure for attempt in done if (failure := attempt.exception())]
            if clients := [attempt.result() for attempt in done if not attempt.exception()]:
                for spare in clients[1:]:
                    disconnect(spare)
                return clients[0]
    finally:
        for attempt in attempts:
            attempt.cancel()
    explained = [_explained(failure, access) for failure in failures]
    raise max(explained, key=lambda failure: (bool(failure.hint), failure.was_slow))


def disconnect(client: Client) -> None:
    async def close() -> None:
        with suppress(Exception):
            await asyncio.wait_for(client.close(), _CONNECT_SECONDS)

    task = asyncio.create_task(close())
    _closing.add(task)
    task.add_done_callback(_closing.discard)


async def _connect(server: str, options: dict[str, Any], handle_error: ErrorHandler) -> Client:
    client, is_connected = Client(), False

    async def on_error(error: Exception) -> None:
        if not is_connected:
            raise error  # nats-py would try again, and then report only that there are no servers.
        handle_error(client, error)

    async def on_close() -> None:
        handle_error(client, None)

    connecting = client.connect(
        server,
        name="ainbox",
        allow_reconnect=False,
        connect_timeout=_CONNECT_SECONDS,
        ping_interval=_PING_SECONDS,
        pending_size=_NEVER_FULL,
        error_cb=on_error,
        closed_cb=on_close,
        **options,
    )
    try:
        await asyncio.wait_for(connecting, _CONNECT_SECONDS)
    except BaseException:
        disconnect(client)
        raise
    is_connected = True
    return client


def _explained(error: BaseException, access: Access) -> ServerError:
    words = str(error).removeprefix("nats: ").strip("'")
    if isinstance(error, (asyncio.TimeoutError, TimeoutError)):
        return ServerError(f"no answer within {_CONNECT_SECONDS} s", was_slow=True)
    if isinstance(error, errors.SecureConnWantedError):
        return ServerError("the server does not offer TLS", "Give it a certificate, or use nats://.")
    if isinstance(error, ssl.SSLCertVerificationError):
        hint = "Use tls:// with the certificate's host name, and set nats_ca to its authority's certificate."
        return ServerError(f"its certificate is not trusted ({error.verify_message})", hint)
    is_login = "authoriz" in words.lower() or "authentic" in words.lower()
    if access.is_withheld and (is_login or isinstance(error, ssl.SSLError)):
        return ServerError(
            "it wants credentials, and a server that only a project's config names gets none",
            f"If your user trusts it, run `mailbox config -g --set nats_servers {','.join(access.servers)}`.",
        )
    if is_login:
        cause = "it refused the credentials" if access.login != Login() else "it wants credentials"
        return ServerError(cause, "Check nats_credentials, or MAILBOX_NATS_USER and MAILBOX_NATS_PASSWORD.")
    if isinstance(error, ssl.SSLError):
        return ServerError(f"TLS failed ({error.reason})", "Check nats_cert and nats_key.")
    if isinstance(error, OSError):
        number = None if isinstance(error, socket.gaierror) else error.errno
        cause = socket_error_text(number) if number else error.strerror or "the connection failed"
        return ServerError(cause.lower(), was_slow=isinstance(error, socket.gaierror))
    return ServerError(words or "the connection was closed")


def _login_options(login: Login) -> dict[str, Any]:
    if login.user:
        return {"user": login.user, "password": login.password}
    if not login.seed:
        return {"token": login.token or None}
    with needing("nats", "An NKey"):
        import nkeys  # type: ignore[import-untyped]
    try:
        pair = nkeys.from_seed(bytearray(login.seed.encode()))
    except (nkeys.NkeysError, ValueError):
        raise InvalidValueError("The seed in nats_credentials is damaged", "Copy the file again.") from None
    if not login.jwt:
        return {"nkeys_seed_str": login.seed}
    return {
        "user_jwt_cb": login.jwt.encode,
        "signature_cb": lambda nonce: base64.b64encode(pair.sign(nonce.encode())),
    }


def _tls_context(access: Access) -> ssl.SSLContext:
    setting = "nats_ca"
    try:
        context = ssl.create_default_context(cafile=access.authority or None)
        if access.certificate:
            setting = "nats_cert and nats_key"
            # Without a password to try, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(access.certificate, access.key or None, password="")
    except (OSError, ValueError) as error:
        cause = error.strerror if type(error) in (FileNotFoundError, PermissionError) else "not usable"  # type: ignore[union-attr]
        raise InvalidValueError(
            f"Cannot load {setting}: {cause}", "Name PEM files with no password."
        ) from None
    return context
