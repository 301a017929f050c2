"""A markdown file whose header says how to send it."""

from __future__ import annotations

import os
from typing import NamedTuple

from . import header, message_files, message_format
from .errors import InvalidValueError, Malformed, NotFoundError
from .header import Field, Structure
from .message import SIGNATURE_FIELD
from .workspace import Workspace


class Draft(NamedTuple):
    to: list[str]
    subject: str | None
    body: str
    correlation_id: str | None
    expires_at: str | None
    in_reply_to: str | None
    fields: dict[str, str]


def read(workspace: Workspace, path: str) -> Draft:
    """`path` is looked for as it is, then in `draft/`. Its id, sender, times and signature are not used."""
    choices = (path, os.path.join(workspace.draft, path), os.path.join(workspace.draft, f"{path}.md"))
    found = next(filter(os.path.isfile, choices), None)
    if found is None:
        raise NotFoundError(f"There is no file {path}", f"Give its path, or its name in {workspace.draft}.")
    try:
        lines, body = header.split(message_files.read_text(found))
        known, others = message_format.sort_fields(lines)
        return Draft(
            to=_recipients(known.get("to")),
            subject=_value(known.get("subject")),
            body=body,
            correlation_id=_value(message_format.optional(known.get("correlation_id"))),
            expires_at=_value(message_format.optional(known.get("expires_at"))),
            in_reply_to=_value(message_format.optional(known.get("in_reply_to"))),
            fields={key: value for key, value in others.items() if key != SIGNATURE_FIELD},
        )
    except Malformed as error:
        raise InvalidValueError(
            f"Cannot send {found}: {error}", "A draft is ---, `to:` and `subject:` lines, ---, then the body."
        ) from None


def _value(field: Field | None) -> str | None:
    if field is None:
        return None
    return field.value.removesuffix("\n") if isinstance(field.value, header.Block) else field.value


def _recipients(field: Field | None) -> list[str]:
    if field is None or not field.value:
        return []
    if not isinstance(field.value, Structure) and field.typed[0] + field.typed[-1] != "[]":
        return [field.value]
    from . import bounded_yaml

    listed = bounded_yaml.load(f"to: {field.typed}\n")["to"]
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        raise Malformed("`to` is neither a name nor a list of names")
    return listed
