"""The one JSON object that a run command prints, and its exit status. Both are `agent-mailbox`'s."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ainbox._cli import interrupts, output
from ainbox._core.errors import MailboxError

from . import text_view

_SCHEMA_VERSION = 1
_STATUSES = {
    "storage_error": 1,
    "invalid_input": 2,
    "not_found": 3,
    "conflict": 4,
    "timeout": 5,
    "busy": 6,
    "interrupted": 130,
}
_RENAMED = {"usage": "invalid_input", "invalid_value": "invalid_input"}


def success(data: dict[str, Any]) -> dict[str, Any]:
    return {"schema_version": _SCHEMA_VERSION, "ok": True, "data": _plain(data)}


def failure(error: MailboxError) -> dict[str, Any]:
    described = {"code": _code(error), "message": str(error)}
    return {"schema_version": _SCHEMA_VERSION, "ok": False, "error": described}


def write(envelope: dict[str, Any], *, as_text: bool = False) -> None:
    interrupts.hold()  # From here on, a Ctrl-C would print a second envelope.
    if as_text:
        output.write(text_view.render(envelope["data"]))
    else:
        output.write_json(envelope)


def report(error: MailboxError, as_text: bool) -> int:
    if as_text and not isinstance(error, output.OutputError):
        output.note(f"Error: {error}")
        return _STATUSES[_code(error)]
    with suppress(output.OutputError):
        if not isinstance(error, output.OutputError):
            write(failure(error))
            return _STATUSES[_code(error)]
    output.note(f"Error: {error.message}. Whatever the command did is done; it is safe to repeat.")
    return _STATUSES[_code(error)]


def _code(error: MailboxError) -> str:
    return error.code if error.code in _STATUSES else _RENAMED.get(error.code, "storage_error")


def _plain(value: Any) -> Any:
    """Records become JSON objects."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
