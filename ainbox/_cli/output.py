"""The two streams: results on stdout, and everything else on stderr. Both are UTF-8, whatever the locale."""

from __future__ import annotations

import io
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import TextIO

from ainbox._core.errors import StorageError
from ainbox._core.system.text import inert_line, inert_lines
from ainbox._plugins.manager import Plugins


class OutputError(StorageError):
    """Stdout is closed or full."""


class _Diversion:
    """Points stdout at stderr while any thread runs a plugin's hook, for the hook's child processes too."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.results: TextIO | None = None
        """The real stdout, while it is diverted."""
        self._hooks_running = 0
        self._undo = ExitStack()

    @contextmanager
    def during_hook(self) -> Iterator[None]:
        try:
            with self.lock:
                self._hooks_running += 1
                if self._hooks_running == 1:
                    self._divert()
            yield
        finally:
            with self.lock:
                self._hooks_running -= 1
                if not self._hooks_running:
                    self.results = None
                    with suppress(OSError):
                        self._undo.close()

    def _divert(self) -> None:
        stdout = sys.stdout
        self._undo.enter_context(redirect_stdout(sys.stderr))
        if stdout is None or sys.stderr is None:
            return
        with suppress(OSError):
            stdout.flush()
            real = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="surrogateescape", newline="\n")
            self.results = self._undo.enter_context(real)
            self._undo.callback(os.dup2, real.fileno(), 1)
            self._undo.callback(stdout.flush)
            os.dup2(2, 1)


_diversion = _Diversion()


def take_over_streams() -> None:
    """Write UTF-8, and keep plugins' hooks off stdout. Never for a process that only imports us."""
    Plugins.around_third_party = _diversion.during_hook
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Undecodable bytes of a path go out as they came in.
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")


def _stdout() -> TextIO | None:
    return _diversion.results or sys.stdout


def at_terminal() -> bool:
    with _diversion.lock:
        stdout = _stdout()
        return stdout is not None and stdout.isatty()


def as_printed(text: str, *, exact: bool = False) -> str:
    """Whole lines, with control characters spelled out. With `exact`, that is done only at a terminal."""
    text = text if exact and not at_terminal() else inert_lines(text)
    return text if text.endswith("\n") else f"{text}\n"


def write(text: str, *, exact: bool = False) -> None:
    """All results leave through here. When it returns, they have left this process."""
    with _diversion.lock:
        try:
            if (stdout := _stdout()) is None:
                raise BrokenPipeError(0, "Stdout is closed")
            stdout.write(as_printed(text, exact=exact))
            stdout.flush()
        except OSError as error:
            raise lost_output(error) from None


def lost_output(error: OSError) -> OutputError:
    if stdout := _stdout():
        with suppress(OSError):  # Python would try the rest of the buffer again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())
    return OutputError(
        f"Cannot write the output: {error.strerror}",
        "Mail that was not shown stays unread; anything else that the command did is done.",
    )


def write_json(value: object) -> None:
    write(json_line(value), exact=True)


def json_line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if not text.isprintable():
        text = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    return text


def note(text: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):
            print(inert_line(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"Warning: {text}")
