"""JSON-RPC over stdin and stdout, one message a line."""

from __future__ import annotations

import json
import os
import threading
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

from ainbox._core.message.format import MAX_BODY

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

RequestId = str | int
# JSON spells one byte of a body with up to six.
_LONGEST_LINE = 6 * MAX_BODY + 4 * 1024 * 1024
_SKIPPED_AT_ONCE = 1024 * 1024


class ProtocolError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.code = code
        self.message = message


class Transport:
    """Takes stdin and stdout for itself, so that no plugin or child process can disturb them."""

    def __init__(self) -> None:
        self.ended = threading.Event()
        """Set once the client has gone."""
        self.client = ""
        """The name that it gave in the handshake."""
        self._input = os.dup(0)
        self._output = os.dup(1)
        self._writing = threading.Lock()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def messages(self) -> Iterator[Any]:
        """A line that is not JSON gets its error here."""
        with open(self._input, "rb") as stream:
            while line := stream.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE and not line.endswith(b"\n"):
                    while (rest := stream.readline(_SKIPPED_AT_ONCE)) and not rest.endswith(b"\n"):
                        pass
                    self.refuse(None, ProtocolError(INVALID_REQUEST, "The line is longer than 64 MiB"))
                elif not line.isspace():
                    try:
                        message = json.loads(line.decode("utf-8-sig"), parse_constant=_refuse_constant)
                    except (ValueError, RecursionError):
                        self.refuse(None, ProtocolError(PARSE_ERROR, "The line is not JSON in UTF-8"))
                    else:
                        yield message

    def answer(self, request: RequestId, result: object) -> bool:
        """Whether it has left this process."""
        return self._write({"id": request, "result": result})

    def refuse(self, request: RequestId | None, error: ProtocolError) -> None:
        """Unlike JSON-RPC, MCP has no null id: one that is not known is left out."""
        known = {} if request is None else {"id": request}
        self._write({**known, "error": {"code": error.code, "message": error.message}})

    def notify(self, method: str, params: object) -> bool:
        """Whether it has left this process."""
        return self._write({"method": method, "params": params})

    def _write(self, message: dict[str, object]) -> bool:
        left = memoryview(json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n")
        try:
            with self._writing:
                while left:
                    left = left[os.write(self._output, left) :]
        except OSError:
            self.ended.set()
        return not left


def internal_error(error: Exception) -> ProtocolError:
    """A bug ends one request, not the session. Its traceback goes to stderr, which hosts log."""
    traceback.print_exception(error)
    return ProtocolError(INTERNAL_ERROR, f"{type(error).__name__}: {error}")


def is_request_id(value: object) -> bool:
    return type(value) in (str, int)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)
