"""The server: listening on loopback, and the routes for the page, its files and the person's actions."""

from __future__ import annotations

import asyncio
import errno
import json
import os
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import resources

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from ainbox._api import Mailbox, context_of
from ainbox._core.errors import ConflictError, InvalidValueError, MailboxError
from ainbox._core.message import format, ids

from . import task_actions, tell
from .actions import ACTIONS, Action
from .board import View
from .drafts import Drafts
from .fields import Fields
from .guard import Guard
from .worker import Worker

_LOOPBACK = "127.0.0.1"
_GRACE_SECONDS = 20
# States follow from processes and the clock, and some mounts report no events.
_POLL_SECONDS = 4.0
# The page takes a longer silence for a server that is frozen.
_LONGEST_HOLD_SECONDS = 8.0
# A busy team changes something all the time, which must not keep a core busy.
_LEAST_REST_SECONDS, _LONGEST_REST_SECONDS = 0.2, 2.0
_LONGEST_REQUEST = 2 * format.MAX_BODY
_ACTIONS = ACTIONS | task_actions.ACTIONS | tell.ACTIONS
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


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
            Guard(_application(worker, Drafts(context_of(mailbox))), token),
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


def _application(worker: Worker, drafts: Drafts) -> Starlette:
    folder = resources.files(__package__) / "static"
    contents = {one.name: one.read_bytes() for one in folder.iterdir()}  # An upgrade may remove the folder.
    attempts: dict[str, asyncio.Task[str]] = {}

    async def page(request: Request) -> Response:
        """With `If-None-Match`, the answer is held back until the page differs."""
        view = View(*(request.query_params.get(name, "") for name in View._fields))
        give_up = time.monotonic() + _LONGEST_HOLD_SECONDS
        while True:
            seen, began = worker.changes.count, time.monotonic()
            html, is_whole = await worker.page(view)
            tag = {"ETag": f'"{ids.digest(html)[:32]}"'}
            if tag["ETag"] != request.headers.get("if-none-match"):
                return HTMLResponse(html, 200 if is_whole else 503, tag)
            rest = min(max(_LEAST_REST_SECONDS, 3 * (time.monotonic() - began)), _LONGEST_REST_SECONDS)
            await asyncio.sleep(rest)
            await worker.changes.after(seen, min(_POLL_SECONDS, give_up - time.monotonic()))
            if worker.changes.is_closed or time.monotonic() >= give_up or await request.is_disconnected():
                return Response(status_code=304, headers=tag)

    async def file(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in contents:
            return PlainTextResponse("Not Found", 404)
        return Response(contents[name], media_type=_MEDIA_TYPES.get(name.rpartition(".")[2]))

    async def act(request: Request) -> Response:
        if not (action := _ACTIONS.get(request.path_params["name"])):
            return PlainTextResponse("Not Found", 404)
        try:
            return _json({"done": await act_once(action, await _fields(request))}, 200)
        except MailboxError as error:
            return _json({"error": str(error)}, 400)

    async def act_once(action: Action, fields: Fields) -> str:
        """A repeat gets the result of the first attempt, unless that has failed."""
        if not (key := fields.send_key):
            return await worker.act(action, fields)
        if key not in attempts or (attempts[key].done() and attempts[key].exception()):
            attempts[key] = asyncio.create_task(worker.act(action, fields))
        return await asyncio.shield(attempts[key])

    async def list_drafts(_: Request) -> Response:
        return _json({"owner": drafts.owner, "drafts": await asyncio.to_thread(drafts.all)}, 200)

    async def save_draft(request: Request) -> Response:
        try:
            fields = await _fields(request)
            await asyncio.to_thread(drafts.save, fields["id"], fields["draft"])
        except MailboxError as error:
            return _json({"error": str(error)}, 400)
        return Response(status_code=204)

    routes = [
        Route("/", page),
        Route("/static/{name}", file),
        Route("/do/{name}", act, methods=["POST"]),
        Route("/drafts", list_drafts),
        Route("/drafts", save_draft, methods=["POST"]),
    ]
    return Starlette(routes=routes)


async def _fields(request: Request) -> Fields:
    data = bytearray()
    try:
        async for chunk in request.stream():
            data += chunk
            if len(data) > _LONGEST_REQUEST:
                raise InvalidValueError("The text is longer than 10 MiB", "Shorten it.")
        return Fields(json.loads(data))
    except (ValueError, RecursionError, ClientDisconnect):
        return Fields(None)


def _json(value: dict[str, object], status: int) -> Response:
    return Response(json.dumps(value), status, media_type=JSONResponse.media_type)
