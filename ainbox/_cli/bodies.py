"""The body of a message, from an option, a file or stdin."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar

import click

from ainbox._core.errors import InvalidValueError, Malformed, NotFoundError, UsageError
from ainbox._core.mail.compose import LARGE_BODY_HINT
from ainbox._core.message.format import BODY_TOO_LONG, MAX_BODY
from ainbox._core.system import text

from . import output

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
_MAX_BATCH = 32 * 1024 * 1024
_BATCH_TOO_LONG = "it is longer than 32 MiB"


def body_options(command: Decorated) -> Decorated:
    from_file = click.option("--body-file", metavar="FILE", help="Take the body from a file.")
    inline = click.option("--body", metavar="TEXT", help="The body. Without it, or with -, stdin is read.")
    return inline(from_file(command))


def read_body(body: str | None, body_file: str | None, *, exact: bool = False) -> str:
    """With `exact`, only UTF-8 will do, and a byte order mark stays."""
    if body is not None and body_file is not None:
        raise UsageError("--body and --body-file are mutually exclusive", "Give one of them.")
    if body not in (None, "-"):
        return body
    if body_file in (None, "-"):
        return _read_stdin(exact)
    try:
        with open(body_file, "rb") as stream:
            return _read(stream, body_file, exact)
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {body_file}", "Check the path given to --body-file.") from None


def read_mail_body(body: str | None, body_file: str | None, *, is_reply: bool = False) -> str:
    """Mail may be only a subject. An empty reply, pipe or file is most often a mistake."""
    read = read_body(body, body_file)
    if is_reply or body == "-" or body_file is not None:
        warn_if_empty(read)
    return read


def warn_if_empty(body: str) -> None:
    if not body.strip():
        output.warn("The body is empty.")


def _read_stdin(exact: bool) -> str:
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        output.note(f"Type the body; end it with {'Ctrl-Z, Enter' if sys.platform == 'win32' else 'Ctrl-D'}.")
    return _read(sys.stdin.buffer, "stdin", exact)


def _read(stream: BinaryIO, source: str, exact: bool) -> str:
    read = text.read_exactly if exact else text.read_limited
    try:
        return read(stream, MAX_BODY + 1, BODY_TOO_LONG)
    except Malformed as error:
        hint = LARGE_BODY_HINT if str(error) == BODY_TOO_LONG else "Convert it to UTF-8, or send its path."
        raise InvalidValueError(f"Cannot send {source}: {error}", hint) from None


def read_file(path: str) -> str:
    try:
        if path == "-":
            return text.read_limited(sys.stdin.buffer, _MAX_BATCH, _BATCH_TOO_LONG) if sys.stdin else ""
        with open(path, "rb") as stream:
            return text.read_limited(stream, _MAX_BATCH, _BATCH_TOO_LONG)
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {path}", "Check the path.") from None
    except Malformed as error:
        hint = "Split it." if str(error) == _BATCH_TOO_LONG else "Convert it to UTF-8."
        raise InvalidValueError(f"Cannot read {'stdin' if path == '-' else path}: {error}", hint) from None
