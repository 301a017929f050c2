"""Asking Codex about its hooks. Its trust in them lapses when a plugin changes, and only it can tell."""

from __future__ import annotations

import json
import subprocess
import tempfile
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from ainbox._core.errors import MailboxError
from ainbox._hosts.programs import PATIENCE_SECONDS, environment_for
from ainbox._version import __version__

from .host import Host

_REQUESTS = (
    {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "ainbox", "version": __version__}}},
    {"id": 1, "method": "hooks/list", "params": {}},
)
_EXIT_SECONDS = 5


def hooks_of(host: Host, program: str, plugin: str) -> list[dict[str, Any]]:
    answer = _answer(host, program)
    try:
        return [hook for hook in answer["result"]["data"][0]["hooks"] if hook["pluginId"] == plugin]
    except (LookupError, TypeError):
        raise MailboxError("`codex app-server` did not list its hooks", "Update the host.") from None


def _answer(host: Host, program: str) -> Any:
    """The server drops what it has not answered when its input ends, so that stays open until then."""
    answers: SimpleQueue[Any] = SimpleQueue()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as nowhere:
        server = subprocess.Popen(
            [program, "app-server"],
            bufsize=0,
            cwd=nowhere,
            env=environment_for(host),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert server.stdin
        threading.Thread(target=_read, args=(server.stdout, answers), daemon=True).start()
        try:
            with server.stdin:
                server.stdin.write("".join(f"{json.dumps(request)}\n" for request in _REQUESTS).encode())
                return answers.get(timeout=PATIENCE_SECONDS)
        except (OSError, Empty):
            return None
        finally:
            with suppress(subprocess.TimeoutExpired):
                server.wait(_EXIT_SECONDS)
            server.terminate()


def _read(stream: IO[bytes], answers: SimpleQueue[Any]) -> None:
    with stream:
        for line in stream:
            with suppress(ValueError, AttributeError):
                if (message := json.loads(line)).get("id") == _REQUESTS[-1]["id"]:
                    answers.put(message)
    answers.put(None)
