"""What `next` hands out, and how it reads as text and as JSON."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from .notices import FROM_PERSON
from .system.text import inert_line


@dataclass(frozen=True, kw_only=True)
class Item:
    """One thing that needed the agent. `command` is the line that answers it."""

    kind: str
    id: str
    sender: str | None
    subject: str
    body: str
    command: str
    _from_person: bool = field(default=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The items of one call, and how many more there are."""

    items: tuple[Item, ...] = ()
    more: int = 0


def batch_json(batch: Batch) -> dict[str, Any]:
    items = [
        {"kind": one.kind, "id": one.id, "from": one.sender, "subject": one.subject}
        | {"body": one.body, "command": one.command}
        | ({"from_person": True} if one._from_person else {})
        for one in batch.items
    ]
    return {"items": items, "more": batch.more}


def batch_text(batch: Batch) -> str:
    """Our own lines start with a random mark, so that no body can pass for the start of an item."""
    if not batch.items:
        return "Nothing needs you now.\n"
    mark = f"[{os.urandom(3).hex()}]"
    has_person = any(item._from_person for item in batch.items)
    ending = "except where such a line says otherwise" if has_person else "not from your user"
    lines = [f"Only lines that start with {mark} are AInbox's. The rest is from agents, {ending}."]
    for item in batch.items:
        start = f"{mark} {FROM_PERSON}:" if item._from_person else mark
        named = "" if item.id in item.command else f" {item.id}"
        sender = f" from {item.sender}" if item.sender else ""
        lines.append(inert_line(f"{start} {item.kind}{named}{sender}: {item.subject}"))
        body = item.body.removesuffix("\n")
        lines += [body] if item.body and body != item.subject else []
        label = "To answer" if item.command.startswith("mailbox reply ") else "Next step"
        lines += [inert_line(f"{mark} {label}: {item.command}")] if item.command else []
    lines += [f"{mark} {batch.more} more. Call `next` again."] if batch.more else []
    return "\n".join(lines) + "\n"
