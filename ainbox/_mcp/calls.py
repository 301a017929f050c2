"""Running tool calls: in the order made, except that each one that waits has a thread of its own."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from ainbox._api import context_of
from ainbox._core.config import host_sessions
from ainbox._core.errors import BusyError, MailboxError, typed_errors
from ainbox._core.exchange import reminders
from ainbox._core.system.text import clip
from ainbox._core.wait import Cancellation, CancelledError
from ainbox._plugins.tools import Arguments, Tool, tools_of

from . import schemas
from .mailbox_finder import MailboxFinder
from .results import AnswersFirst, tool_result
from .transport import INVALID_PARAMS, ProtocolError, RequestId, Transport, internal_error, is_request_id

_MOST_WAITS = 32


class Call:
    def __init__(self, request: RequestId, tool: Tool, arguments: Arguments, session: str | None) -> None:
        self.request = request
        self.session = session
        self.tool = tool
        self.arguments = arguments
        self.cancellation = Cancellation()
        self.is_cancelled = False
        self.is_answered = False
        self.finished = threading.Event()


class Calls:
    def __init__(self, finder: MailboxFinder, transport: Transport) -> None:
        self._finder = finder
        self._transport = transport
        self._tools = tools_of(finder.plugins)
        self._open: set[Call] = set()
        self._queue: SimpleQueue[Call] = SimpleQueue()
        self._room_to_wait = threading.Semaphore(_MOST_WAITS)
        threading.Thread(target=self._work, daemon=True).start()

    def schemas(self) -> list[dict[str, Any]]:
        return [schemas.describe(tool) for tool in self._tools.values()]

    def start(self, request: RequestId, params: dict[str, Any]) -> None:
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or name not in self._tools:
            raise ProtocolError(INVALID_PARAMS, f"There is no tool {clip(str(name))!r}")
        if not isinstance(arguments, dict | None):
            raise ProtocolError(INVALID_PARAMS, "`arguments` is not an object")
        given = {key: value for key, value in (arguments or {}).items() if key != host_sessions.ID_ARGUMENT}
        call = Call(request, self._tools[name], given, _session_in(params))
        self._open.add(call)
        self._queue.put(call)

    def cancel(self, request: object) -> None:
        for call in self._open.copy():
            if is_request_id(request) and call.request == request:
                call.is_cancelled = True
                call.cancellation.set()

    def finish(self) -> None:
        """Cancel every wait, and return once all calls have finished."""
        calls = self._open.copy()
        for call in calls:
            call.cancellation.set()
        for call in calls:
            call.finished.wait()

    def _work(self) -> None:
        while True:
            call = self._queue.get()
            if call.tool.waits:
                threading.Thread(target=self._serve, args=(call,), daemon=True).start()
            else:
                self._serve(call)

    def _serve(self, call: Call) -> None:
        try:
            result = None if call.is_cancelled else self._result(call)
            if not (call.is_cancelled or call.is_answered):
                self._transport.answer(call.request, result)
        except Exception as error:
            self._transport.refuse(call.request, internal_error(error))
        finally:
            self._open.remove(call)
            call.finished.set()

    def _result(self, call: Call) -> dict[str, Any]:
        warnings: list[str] = []
        failed = False

        def answer_now(text: str) -> None:
            call.cancellation.check()
            call.is_answered = True
            result = tool_result(text, warnings, self._transport.client, failed=False)
            if not self._transport.answer(call.request, result):
                raise CancelledError("The client has gone", "Nothing was lost.")

        try:
            with typed_errors(), self._room_for(call), call.cancellation.in_this_thread():
                arguments = schemas.checked_arguments(call.tool, call.arguments)
                agent = arguments.pop(schemas.IDENTITY, "") or None
                mailbox = self._finder.mailbox_for_call(warnings.append, agent, call.session)
                context_of(mailbox).is_tool_call = True
                reminders.deliver_if_due(context_of(mailbox))
                value = call.tool.run(mailbox, arguments)
                if isinstance(value, AnswersFirst):
                    value = value.run(answer_now)
        except MailboxError as error:
            failed = True
            value = {"error": {"code": error.code, "message": error.message, "hint": error.hint}}
        return tool_result(value, warnings, self._transport.client, failed=failed)

    @contextmanager
    def _room_for(self, call: Call) -> Iterator[None]:
        if not call.tool.waits:
            yield
            return
        if not self._room_to_wait.acquire(blocking=False):
            raise BusyError(f"{_MOST_WAITS} calls are waiting already", "Cancel one, or let it end.")
        try:
            yield
        finally:
            self._room_to_wait.release()


def _session_in(params: dict[str, Any]) -> str | None:
    """Codex, and our plugin in OpenCode, tell a server the session with each call, and in no other way."""
    for holder, key in (
        (params.get("_meta"), "threadId"),
        (params.get("arguments"), host_sessions.ID_ARGUMENT),
    ):
        if isinstance(holder, dict) and isinstance(session := holder.get(key), str) and session.isascii():
            return session
    return None
