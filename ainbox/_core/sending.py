"""From a letter to one file per recipient in the outbox."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from . import clock, files, ids, message_format
from .letter import Letter, addressed
from .message import Message, file_name
from .session import Session
from .workspace import Workspace

OUTBOX_LOCK = "outbox"
_MICROSECONDS = 1_000_000
# A clock that was far ahead and has been corrected must not date mail in the future for ever.
_MAX_LEAD = 3600 * _MICROSECONDS


def queue(session: Session, letter: Letter, send_key: str | None = None) -> list[Message]:
    workspace = session.workspace
    workspace.create()
    with workspace.lock(OUTBOX_LOCK):
        messages = _new_messages(session, letter)
        if send_key is None:
            _store(workspace, messages)
            stored = messages
        else:
            from .send_keys import SendKey

            key = SendKey(session, send_key)
            messages = key.first_messages(letter, messages)
            stored = [] if key.is_complete else [m for m in messages if place_of(workspace, m) is None]
            _store(workspace, stored)
            key.complete()
    session.emit("queued", stored)
    return messages


def place_of(workspace: Workspace, message: Message) -> str | None:
    """Where the sender's copy is. A push fills `sent/` before it empties the outbox, hence the order."""
    paths = (os.path.join(folder, file_name(message)) for folder in (workspace.outbox, workspace.sent))
    return next(filter(os.path.exists, paths), None)


def is_queued(workspace: Workspace, message: Message) -> bool:
    return os.path.exists(os.path.join(workspace.outbox, file_name(message)))


def _new_messages(session: Session, letter: Letter) -> list[Message]:
    first = _reserve_moments(session.workspace, len(letter.to))
    messages = []
    for moment, recipient in enumerate(letter.to, first):
        second, fraction = divmod(moment, _MICROSECONDS)
        message_id, sent_at = ids.new_id(fraction), clock.from_epoch(second)
        messages.append(
            addressed(letter, sender=session.agent, to=recipient, message_id=message_id, sent_at=sent_at)
        )
    return messages


def _reserve_moments(workspace: Workspace, count: int) -> int:
    """The first of `count` microseconds later than any used here before, even if the clock stepped back."""
    path = os.path.join(workspace.state, "last-sent")
    first = time.time_ns() // 1000
    with open(files.open_creating(path, os.O_RDWR | os.O_CREAT), "r+b", buffering=0) as stream:
        with suppress(ValueError):
            if first <= (last := int(stream.read(20))) < first + _MAX_LEAD:
                first = last + 1
        stream.seek(0)
        with suppress(OSError):  # A full disk is reported by the write that matters.
            stream.write(b"%20d" % (first + count - 1))
    return first


def _store(workspace: Workspace, messages: Sequence[Message]) -> None:
    """Every copy is written before the first is published, so a full disk sends none."""
    with ExitStack() as stack:
        copies = [
            stack.enter_context(files.staged(workspace.outbox, message_format.render(message).encode()))
            for message in messages
        ]
        for copy, message in zip(copies, messages, strict=True):
            target = os.path.join(workspace.outbox, file_name(message))
            if not files.publish(copy, target):
                raise FileExistsError(0, "The name is taken", target)
    files.sync_folder(workspace.outbox)
