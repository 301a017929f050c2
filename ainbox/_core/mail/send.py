"""From a letter to one file per recipient in the outbox."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ainbox._core.context import Session
from ainbox._core.errors import InvalidValueError, queued_despite
from ainbox._core.message import format, ids
from ainbox._core.message.model import OWN_SENDERS, Message, file_name
from ainbox._core.system import clock, files
from ainbox._core.workspace import Workspace

from .compose import Letter, copies

if TYPE_CHECKING:
    from .send_keys import SendKey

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
        ((message, stored),) = _new_messages(session, letter)
        _store(workspace, stored)
    session.emit("queued", [stored])
    return [message]


def queue_all(session: Session, requests: Sequence[tuple[Letter, str | None]]) -> list[Message]:
    """Letters with their send keys, all or none: the next push completes what a crash interrupts."""
    from . import dispatch

    workspace = session.workspace
    workspace.create()
    messages: list[Message] = []
    queued: list[Message] = []
    with workspace.lock(OUTBOX_LOCK), dispatch.dispatching(workspace) as add:
        for done, (letter, send_key) in enumerate(requests, 1):
            key = None if send_key is None else _send_key(session, send_key)
            made = key and key.first_send(letter)
            if not made:
                pairs = _new_messages(session, letter)
                made = [message for message, _ in pairs]
                for _, stored in pairs:
                    add(file_name(stored), format.render(stored).encode())
                    queued.append(stored)
                if key:
                    add(key.file_name, key.record(letter, made))
            messages += made
            session.progress("Queueing", done, len(requests))
    session.emit("queued", queued)
    return messages


def _send_key(session: Session, key: str) -> SendKey:
    from .send_keys import SendKey

    return SendKey(session, key)


def check_sealable(session: Session, letter: Letter) -> None:
    """Refuse now, for want of a key, what would be refused when it is queued."""
    if _needs_protection(session, letter):
        from . import encrypt

        encrypt.check_recipients(session, letter)


def _needs_protection(session: Session, letter: Letter) -> bool:
    may_seal = letter.encrypt or letter.in_reply_to or session.settings.encrypt.value == "true"
    return bool(may_seal or letter.is_public or session.is_protected)


def place_of(workspace: Workspace, message: Message) -> str | None:
    """Where the sender's copy is. A push fills `sent/` before it empties the outbox, hence the order."""
    paths = (os.path.join(folder, file_name(message)) for folder in (workspace.outbox, workspace.sent))
    return next(filter(os.path.exists, paths), None)


def is_queued(workspace: Workspace, message: Message) -> bool:
    return os.path.exists(os.path.join(workspace.outbox, file_name(message)))


def _new_messages(session: Session, letter: Letter) -> list[tuple[Message, Message]]:
    """Each as its sender knows it, and as it is to be stored."""
    if session.agent in OWN_SENDERS and not session.has_keys:
        raise InvalidValueError(f"Only AInbox itself sends as {session.agent!r}", "Choose another name.")
    first = _reserve_moments(session.workspace, len(letter.to))
    moments = (divmod(moment, _MICROSECONDS) for moment in range(first, first + len(letter.to)))
    stamps = [(ids.new_id(fraction), clock.from_epoch(second)) for second, fraction in moments]
    messages = copies(letter, session.agent, stamps)
    if not _needs_protection(session, letter):
        return [(message, message) for message in messages]
    from . import encrypt

    return encrypt.protected(session, letter, messages)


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
    with files.staged(workspace.outbox, format.render(message).encode()) as copy:
        if not files.publish(copy, target):
            raise FileExistsError(0, "The name is taken", target)
    try:
        files.sync_folder(workspace.outbox)
    except OSError as error:
        raise queued_despite(error) from error
