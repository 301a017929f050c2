"""The two streams: results on stdout, and everything else on stderr. Both are UTF-8, whatever the locale."""

from __future__ import annotations

import io
import json
import os
import sys
from contextlib import suppress

from .._core.errors import StorageError
from .._core.text import inert_line, inert_lines


class OutputError(StorageError):
    """Stdout is closed or full."""


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Undecodable bytes of a path go out as they came in.
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")


def at_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def write(text: str) -> None:
    """Write whole lines, and make sure that they have left this process."""
    try:
        if sys.stdout is None:
            raise BrokenPipeError(0, "Stdout is closed")
        sys.stdout.write(inert_lines(text) if at_terminal() else text)
        sys.stdout.write("" if text.endswith("\n") else "\n")
        sys.stdout.flush()
    except OSError as error:
        raise lost_output(error) from None


def lost_output(error: OSError) -> OutputError:
    with suppress(OSError, AttributeError):  # Python would try the rest of the buffer again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return OutputError(
        f"Cannot write the output: {error.strerror}",
        "Mail that was not shown stays unread; anything else that the command did is done.",
    )


def write_json(value: object) -> None:
    write(json_line(value))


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
