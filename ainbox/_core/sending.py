"""From a letter to one file per recipient in the outbox."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from . import clock, files, ids, message_format
from .letter import Letter, copies
from .message import Message, file_name
from .session import Session
from .workspace import Workspace

OUTBOX_LOCK = "outbox"
_MICROSECONDS = 1_000_000
# A clock that was far ahead and has been corrected must not date mail in the future for ever.
_MAX_LEAD = 3600 * _MICROSECONDS


def queue(session: Session, letter: Letter, send_key: str | None = None) -> list[Message]:
    if send_key is not None or len(letter.to) > 1:
        return queue_all(session, [(letter, send_key)])
    workspace = session.workspace
    workspace.create()
    with workspace.lock(OUTBOX_LOCK):
        (message,) = _new_messages(session, letter)
        _store(workspace, message)
    session.emit("queued", [message])
    return [message]


def queue_all(session: Session, requests: Sequence[tuple[Letter, str | None]]) -> list[Message]:
    """Letters with their send keys, all or none: the next push completes what a crash interrupts."""
    from . import dispatch

    workspace = session.workspace
    workspace.create()
    messages: list[Message] = []
    stored: list[Message] = []
    with workspace.lock(OUTBOX_LOCK), dispatch.dispatching(workspace) as add:
        for done, (letter, send_key) in enumerate(requests, 1):
            made, is_new = _first_or_new_messages(session, letter, send_key, add)
            messages += made
            for message in made if is_new else ():
                add(file_name(message), message_format.render(message).encode())
                stored.append(message)
            session.progress("Queueing", done, len(requests))
    session.emit("queued", stored)
    return messages


def _first_or_new_messages(
    session: Session, letter: Letter, send_key: str | None, add: Callable[[str, bytes], None]
) -> tuple[list[Message], bool]:
    if send_key is None:
        return _new_messages(session, letter), True
    from .send_keys import SendKey, record_of

    key = SendKey(session, send_key)
    if first := key.first_send(letter):
        return first, False
    messages = _new_messages(session, letter)
    add(key.file_name, record_of(letter, messages))
    return messages, True


def place_of(workspace: Workspace, message: Message) -> str | None:
    """Where the sender's copy is. A push fills `sent/` before it empties the outbox, hence the order."""
    paths = (os.path.join(folder, file_name(message)) for folder in (workspace.outbox, workspace.sent))
    return next(filter(os.path.exists, paths), None)


def is_queued(workspace: Workspace, message: Message) -> bool:
    return os.path.exists(os.path.join(workspace.outbox, file_name(message)))


def _new_messages(session: Session, letter: Letter) -> list[Message]:
    first = _reserve_moments(session.workspace, len(letter.to))
    moments = (divmod(moment, _MICROSECONDS) for moment in range(first, first + len(letter.to)))
    stamps = [(ids.new_id(fraction), clock.from_epoch(second)) for second, fraction in moments]
    return copies(letter, session.agent, stamps)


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


def _store(workspace: Workspace, message: Message) -> None:
    target = os.path.join(workspace.outbox, file_name(message))
    with files.staged(workspace.outbox, message_format.render(message).encode()) as copy:
        if not files.publish(copy, target):
            raise FileExistsError(0, "The name is taken", target)
    files.sync_folder(workspace.outbox)
