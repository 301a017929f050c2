"""A markdown file whose header says how to send it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ainbox._core.config.setting_type import parse_bool
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, Malformed, NotFoundError
from ainbox._core.message import format, header, storage
from ainbox._core.message.header import Field, Structure
from ainbox._core.message.model import (
    PERSON_FIELD,
    ROUTE_FIELDS,
    SEALED_FIELD,
    SEALED_WITH,
    SIGNATURE_FIELD,
    URGENT_FIELD,
)

# `read` prints `encrypted`, so a message that is saved and sent on is encrypted again.
_ENCRYPT_FIELDS = ("encrypt", SEALED_FIELD)


class Draft(NamedTuple):
    to: list[str]
    subject: str | None
    body: str
    correlation_id: str | None
    expires_at: str | None
    in_reply_to: str | None
    fields: dict[str, str]
    encrypt: bool
    urgent: bool


def read(context: Context, path: str) -> Draft:
    """`path` is looked for as it is, then in `draft/`. Its id, sender, times and signature are not used."""
    workspace = context.workspace
    choices = (path, os.path.join(workspace.draft, path), os.path.join(workspace.draft, f"{path}.md"))
    found = next(filter(os.path.isfile, choices), None)
    if found is None:
        raise NotFoundError(f"There is no file {path}", f"Give its path, or its name in {workspace.draft}.")
    try:
        lines, body = header.split(_plain_text(context, storage.read_text(found)))
        known, others = format.sort_fields(lines)
        switches = {key: others.pop(key) for key in [*others] if header.folded_key(key) in _ENCRYPT_FIELDS}
        urgent = _take_urgent(others)
        return Draft(
            to=_recipients(known.get("to")),
            subject=_value(known.get("subject")),
            body=body,
            correlation_id=_value(format.optional(known.get("correlation_id"))),
            expires_at=_value(format.optional(known.get("expires_at"))),
            in_reply_to=_value(format.optional(known.get("in_reply_to"))),
            fields={
                key: value
                for key, value in others.items()
                if key not in (SIGNATURE_FIELD, PERSON_FIELD, *ROUTE_FIELDS)
            },
            encrypt=any(parse_bool(value, f"`{key}` in {found}") for key, value in switches.items()),
            urgent=urgent,
        )
    except Malformed as error:
        raise InvalidValueError(
            f"Cannot send {found}: {error}",
            "A draft is UTF-8 text: ---, `to:` and `subject:` lines, ---, then the body.",
        ) from None


def _take_urgent(fields: dict[str, str]) -> bool:
    """A value that is neither yes nor no stays the user's own field."""
    for key, value in fields.items():
        if header.folded_key(key) == URGENT_FIELD:
            with suppress(InvalidValueError):
                urgent = parse_bool(value, key)
                del fields[key]
                return urgent
    return False


def _plain_text(context: Context, text: str) -> str:
    """A sealed file, such as one in `sent/`, as `read` would print it."""
    _, others = format.sort_fields(header.split(text)[0])
    if others.get(SEALED_FIELD) != SEALED_WITH:
        return text
    if not context.has_keys:
        raise Malformed(f"it is encrypted, and {context.agent} has no keys")
    return format.render(replace(context.protection.opened(format.parse(text)), encrypted=True))


def _value(field: Field | None) -> str | None:
    if field is None:
        return None
    return field.value.removesuffix("\n") if isinstance(field.value, header.Block) else field.value


def _recipients(field: Field | None) -> list[str]:
    if field is None or not field.value:
        return []
    if not isinstance(field.value, Structure) and field.typed[0] + field.typed[-1] != "[]":
        return [field.value]
    from ainbox._core.system import bounded_yaml

    listed = bounded_yaml.load(f"to: {field.typed}\n")["to"]
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        raise Malformed("`to` is neither a name nor a list of names")
    return listed
