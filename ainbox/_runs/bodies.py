"""The body of a run command, from an option, a file or stdin."""

from __future__ import annotations

from ainbox._cli import bodies
from ainbox._core.errors import InvalidValueError, UsageError
from ainbox._core.mail.compose import LARGE_BODY_HINT
from ainbox._core.message.format import MAX_BODY, body_size
from ainbox._core.system.text import valid_unicode

from .call import Call


def read(call: Call, body: str | None, body_file: str | None, *, exact: bool = False) -> str:
    """With `exact`, it must be UTF-8, and a byte order mark is part of it."""
    if call.body is not None:
        # The calling program may have rights that the agent behind it has not.
        if body_file not in (None, "-"):
            raise UsageError("--body-file is for the command line", "Pass the text itself as the body.")
        text = call.body if body in (None, "-") else body
    else:
        text = bodies.read_body(body, body_file, exact=exact)
    text = valid_unicode(text, "body")
    if body_size(text) > MAX_BODY:
        raise InvalidValueError("The body is longer than 10 MiB", LARGE_BODY_HINT)
    return text


def read_filled(call: Call, body: str | None, body_file: str | None, what: str) -> str:
    text = read(call, body, body_file)
    if not text.strip():
        raise InvalidValueError(f"The {what} is empty", "Give it on stdin, with --body-file or with --body.")
    return text
