"""A message as text: which fields the header has, and what each may hold."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from ainbox._core.errors import Malformed
from ainbox._core.system import clock
from ainbox._core.system.text import LINE_BREAKS, clip, has_line_break, utf8_size

from . import header, ids
from .header import Field, Structure
from .model import ROUTE_FIELDS, SEALED_FIELD, SIGNATURE_FIELD, Message, Route, is_expiry_notice, is_sealed
from .names import normal_name

MAX_BODY = 10 * 1024 * 1024
BODY_TOO_LONG = "the body is longer than 10 MiB"
# A seal holds a whole message, in Base64; an expiry notice quotes one, sealed or not.
_MAX_SEALED_BODY = 14 * 1024 * 1024
_MAX_NOTICE_BODY = _MAX_SEALED_BODY + 2 * header.MAX_HEADER

_REQUIRED = ("id", "to", "from", "subject", "sent_at")
KNOWN_FIELDS = (*_REQUIRED, "received_at", "read_at", "correlation_id", "expires_at", "in_reply_to")


def sort_fields(lines: list[str]) -> tuple[dict[str, Field], dict[str, str]]:
    """The fields that we know, by their standard name, and the others as they are spelled."""
    known: dict[str, Field] = {}
    others: dict[str, str] = {}
    for field in header.parse(lines):
        key = header.folded_key(field.key)
        if key in KNOWN_FIELDS:
            first = known.setdefault(key, field).value
        else:
            first = others.setdefault(field.key, field.value)
        if first != field.value:
            raise Malformed(f"the field {clip(field.key)!r} appears twice, with different values")
    return known, others


def optional(field: Field | None) -> Field | None:
    return None if field is None or field.typed == "null" or not field.value else field


def parse(text: str) -> Message:
    lines, body = header.split(text)
    known, others = sort_fields(lines)
    if missing := [
        key for key in _REQUIRED if key not in known or not (known[key].value or key == "subject")
    ]:
        raise Malformed(f"the header has no {', '.join(missing)}")
    message_id = _line(known["id"])
    if not ids.is_id(message_id):
        raise Malformed(f"the id {clip(message_id)!r} is not up to 128 letters, digits, '.', '_' and '-'")
    route = Route(*(address_in(others.get(key)) and others.pop(key) for key in ROUTE_FIELDS))
    message = Message(
        id=message_id,
        to=normal_name(_line(known["to"])),
        sender=normal_name(_line(known["from"])),
        subject=_line(known["subject"]),
        sent_at=_time(known["sent_at"]),
        received_at=_optional_time(known.get("received_at")),
        read_at=_optional_time(known.get("read_at")),
        correlation_id=_optional_line(known.get("correlation_id")),
        expires_at=_optional_time(known.get("expires_at")),
        in_reply_to=_optional_line(known.get("in_reply_to")),
        fields=others,
        body=with_final_newline(body),
        _route=route,
    )
    if body_size(body) > longest_body(message):
        raise Malformed(BODY_TOO_LONG)
    if sum(map(len, lines)) > header.MAX_HEADER // 8:
        # Escapes and stamps could take it past the limit on a later move.
        header.split(render_header(replace(message, received_at=message.sent_at, read_at=message.sent_at)))
    return message


def address_in(stored: object) -> str:
    """Empty for anything that is not one."""
    return stored if type(stored) is str and len(stored) <= 64 and stored.replace("/", "").isalnum() else ""


def longest_body(message: Message) -> int:
    if is_expiry_notice(message):
        return _MAX_NOTICE_BODY
    return _MAX_SEALED_BODY if is_sealed(message) else MAX_BODY


def _line(field: Field) -> str:
    value = field.value.removesuffix("\n") if "\n" in field.typed else field.value
    if not isinstance(field.value, Structure) and not has_line_break(value):
        return value
    if "\n" not in field.typed:
        # 0.2 wrote "C:\new" without meaning an escape, and let other line breaks than LF into a value.
        return field.typed.translate(dict.fromkeys(map(ord, LINE_BREAKS), " "))
    raise Malformed(f"the field {field.key!r} is not a single line")


def _optional_line(field: Field | None) -> str | None:
    return _line(field) if field and optional(field) else None


def _time(field: Field) -> datetime:
    try:
        return clock.parse_time(field.value)
    except Malformed as error:
        raise Malformed(f"in the field {field.key!r}, {error}") from None


def _optional_time(field: Field | None) -> datetime | None:
    return None if field is None or field.value.lower() in ("", "null", "~") else _time(field)


def with_final_newline(body: str) -> str:
    return body + "\n" if body and not body.endswith("\n") else body


def body_size(body: str) -> int:
    return utf8_size(body) - body.endswith("\n")


def render_header(message: Message) -> str:
    always = {
        "id": message.id,
        "to": message.to,
        "from": message.sender,
        "subject": message.subject,
        "sent_at": clock.format_time(message.sent_at),
        **message._route.fields,
        "received_at": clock.format_optional(message.received_at) or "null",
        "read_at": clock.format_optional(message.read_at) or "null",
    }
    when_set = {
        "correlation_id": message.correlation_id,
        "expires_at": clock.format_optional(message.expires_at),
        "in_reply_to": message.in_reply_to,
        # Only on a message as its reader is shown it.
        SIGNATURE_FIELD: message.signature,
        SEALED_FIELD: "true" if message.encrypted else None,
    }
    lines = [header.line(key, value) for key, value in always.items()]
    for key, value in when_set.items():
        if value:
            lines.append(f'{key}: "null"\n' if value == "null" else header.line(key, value))
    lines += (header.line(key, value) for key, value in message.fields.items())
    return "".join(["---\n", *lines, "---\n"])


def render(message: Message) -> str:
    return f"{render_header(message)}\n{with_final_newline(message.body)}"
