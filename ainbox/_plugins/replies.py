"""Finding what `reply --id` means: mail, or something of a plugin's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ainbox._core.errors import InvalidValueError, NotFoundError
from ainbox._core.mail import threads
from ainbox._core.message.model import Message

if TYPE_CHECKING:
    from ainbox._api import Mailbox


@dataclass(frozen=True, kw_only=True)
class ReplyTarget:
    """Something that `reply --id` can answer, and that is not mail."""

    id: str
    send: Callable[[str, str | None], Message]
    """Takes the body and the send key, if any. Delivers the answer and returns it."""


def find(mailbox: Mailbox, typed: str) -> Message | ReplyTarget:
    """A whole id counts before the start of another."""
    start = typed.strip()
    found: list[Message | ReplyTarget] = []
    missing = None
    try:
        found.append(threads.find_any(mailbox._context, typed))
        if found[0].id == start:
            return found[0]
    except NotFoundError as error:
        missing = error
    found += mailbox._plugins.ask("ainbox_reply_targets", (ReplyTarget,), mailbox=mailbox, prefix=start)
    found = [one for one in found if one.id == start] or found
    if missing and not found:
        raise missing
    if len(distinct := sorted({one.id for one in found})) > 1:
        raise InvalidValueError(
            f"{len(distinct)} ids start with {start!r} ({', '.join(distinct[:5])})", "Give more of the id."
        )
    return found[0]
