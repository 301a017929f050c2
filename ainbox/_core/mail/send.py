"""Sending: one file per recipient in the outbox, all or none, and once for each send key."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from ainbox._core.config import host_sessions
from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, InvalidValueError, Malformed, StorageError, queued_despite
from ainbox._core.message import format, ids, storage
from ainbox._core.message.model import OWN_SENDERS, Message, file_name, with_person_mark
from ainbox._core.system import clock, files
from ainbox._core.system.text import clip, valid_unicode

from . import encrypt, routing
from .compose import Letter, copies
from .workspace import Workspace

OUTBOX_LOCK = "outbox"
_MICROSECONDS = 1_000_000
# A clock that was far ahead and has been corrected must not date mail in the future for ever.
_MAX_LEAD = 3600 * _MICROSECONDS
_STAGING = ".dispatch-staging"
_COMMITTED = ".dispatch-committed"


def queue(context: Context, letter: Letter, send_key: str | None = None) -> list[Message]:
    letter = routing.aimed(context, letter)
    if send_key is not None or len(letter.to) > 1:
        return queue_all(context, [(letter, send_key)])
    workspace = context.workspace
    workspace.create()
    with workspace.lock(OUTBOX_LOCK):
        ((message, stored),) = _new_messages(context, letter)
        _store(workspace, stored)
    context.emit("queued", [stored])
    return [message]


def queue_all(context: Context, requests: Sequence[tuple[Letter, str | None]]) -> list[Message]:
    """Letters with their send keys, all or none: the next push completes what a crash interrupts."""
    requests = [(routing.aimed(context, letter), send_key) for letter, send_key in requests]
    workspace = context.workspace
    workspace.create()
    messages: list[Message] = []
    queued: list[Message] = []
    with workspace.lock(OUTBOX_LOCK), _transaction(workspace) as add:
        for done, (letter, send_key) in enumerate(requests, 1):
            key = None if send_key is None else SendKey(context, send_key)
            made = key and key.first_send(letter)
            if not made:
                pairs = _new_messages(context, letter)
                made = [message for message, _ in pairs]
                for _, stored in pairs:
                    add(file_name(stored), format.render(stored).encode())
                    queued.append(stored)
                if key:
                    add(key.file_name, key.record(letter, made))
            messages += made
            context.progress("Queueing", done, len(requests))
    context.emit("queued", queued)
    return messages


def place_of(workspace: Workspace, message: Message) -> str | None:
    """Where the sender's copy is. A push fills `sent/` before it empties the outbox, hence the order."""
    paths = (os.path.join(folder, file_name(message)) for folder in (workspace.outbox, workspace.sent))
    return next(filter(os.path.exists, paths), None)


def is_queued(workspace: Workspace, message: Message) -> bool:
    return os.path.exists(os.path.join(workspace.outbox, file_name(message)))


def _new_messages(context: Context, letter: Letter) -> list[tuple[Message, Message]]:
    """Each as its sender knows it, and as it is to be stored."""
    if context.agent in OWN_SENDERS and not context.has_keys:
        raise InvalidValueError(f"Only AInbox itself sends as {context.agent!r}", "Choose another name.")
    first = _reserve_moments(context.workspace, len(letter.to))
    moments = (divmod(moment, _MICROSECONDS) for moment in range(first, first + len(letter.to)))
    stamps = [(ids.new_id(fraction), clock.from_epoch(second)) for second, fraction in moments]
    if letter.cause:
        key, at = letter.cause
        stamps = [(ids.derived_id(context.agent, to, key), at) for to in letter.to]
    messages = copies(letter, context.agent, stamps, routing.own_address(context))
    if _is_written_by_person(context, letter):
        messages = list(map(with_person_mark, messages))
    return encrypt.protected(context, letter, messages)


def _is_written_by_person(context: Context, letter: Letter) -> bool:
    """What AInbox words on their behalf does not count, since it may quote an agent."""
    is_worded_by_us = letter.is_public or letter.cause is not None
    return context.is_person and not (
        is_worded_by_us or context.settings.from_hook or host_sessions.is_inside_one()
    )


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


def keys_folder(workspace: Workspace) -> str:
    return os.path.join(workspace.state, "send-keys")


class _Writer:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._pending: dict[str, bytes] = {}
        self._size = 0

    def add(self, name: str, data: bytes) -> None:
        self._pending[name] = data
        self._size += len(data)
        if len(self._pending) >= storage.BATCH_MESSAGES or self._size >= storage.BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        with files.staged_all(self._folder, list(self._pending.values())) as temporaries:
            for name, temporary in zip(self._pending, temporaries, strict=True):
                files.rename(temporary, os.path.join(self._folder, name))
        self._pending, self._size = {}, 0


@contextmanager
def _transaction(workspace: Workspace) -> Iterator[Callable[[str, bytes], None]]:
    """Put several files into the outbox, all or none. The caller holds the outbox lock.

    Yields a function that takes the name and content of a message, or of a send key's record. The files
    are written into a hidden folder, and renaming that folder is the commit. Each then leaves it by a
    rename too, so whoever finishes the work after a crash cannot repeat one.
    """
    finish_interrupted(workspace)
    staging = os.path.join(workspace.outbox, _STAGING)
    os.mkdir(staging)

    writer = _Writer(staging)
    try:
        yield writer.add
        writer.flush()
        files.sync_folder(staging)
    except BaseException:
        with suppress(OSError):
            files.remove_folder(staging)
        raise
    files.rename(staging, os.path.join(workspace.outbox, _COMMITTED))
    try:
        files.sync_folder(workspace.outbox)
        _release(workspace)
    except OSError as error:
        raise queued_despite(error) from error


def finish_interrupted(workspace: Workspace) -> None:
    if _is_folder(staging := os.path.join(workspace.outbox, _STAGING)):
        files.remove_folder(staging)
    if _is_folder(os.path.join(workspace.outbox, _COMMITTED)):
        _release(workspace)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _release(workspace: Workspace) -> None:
    committed = os.path.join(workspace.outbox, _COMMITTED)
    names = sorted(os.listdir(committed))
    _move(committed, filter(storage.is_message_name, names), workspace.outbox)
    if records := [name for name in names if name.endswith(".json")]:
        files.make_folder(keys_folder(workspace))
        _move(committed, records, keys_folder(workspace))
    files.remove_folder(committed)


def _move(source: str, names: Iterable[str], target: str) -> None:
    for name in names:
        files.rename(os.path.join(source, name), os.path.join(target, name))
    files.sync_folder(target)


class SendKey:
    """One sender's key. Its record is committed with its messages, so a repeat makes no new ones."""

    def __init__(self, context: Context, key: str) -> None:
        if not key.strip():
            raise InvalidValueError("The send key is empty", "Give a key, or leave the option out.")
        self._key = valid_unicode(key, "send key")
        self._sender = context.agent
        self.file_name = f"{ids.digest(context.agent, self._key)[:32]}.json"
        self._path = os.path.join(keys_folder(context.workspace), self.file_name)

    def first_send(self, letter: Letter) -> list[Message] | None:
        """The messages that this key has made, even if their group has changed since. None if it is new."""
        stored = files.read_bytes(self._path)
        if stored is None:
            return None
        try:
            record = json.loads(stored)
            if record["input"] == _fingerprint(letter):
                expiry = record["expires_at"] and clock.parse_time(record["expires_at"])
                listed = record.get("copies") or [(to, *stamp) for to, stamp in record["messages"].items()]
                stamps = [(made, clock.parse_time(sent_at)) for _, made, sent_at in listed]
                if not stamps or not all(ids.is_id(made) for made, _ in stamps):
                    raise ValueError(stamps)
                first = copies(
                    letter._replace(to=[to for to, _, _ in listed], destinations=(), expires_at=expiry),
                    self._sender,
                    stamps,
                )
                return [replace(message, encrypted=record.get("encrypted") is True) for message in first]
        except (ValueError, KeyError, TypeError, AttributeError, Malformed):
            raise StorageError(
                f"The record of the send key, {self._path}, is damaged",
                "See in sent/ whether the message went; if not, use a new key.",
            ) from None
        raise ConflictError(
            f"The send key {clip(self._key)!r} was already used for a different message",
            "Repeat the first input exactly, or use a new key.",
        )

    def record(self, letter: Letter, messages: Sequence[Message]) -> bytes:
        listed = [[message.to, message.id, clock.format_time(message.sent_at)] for message in messages]
        by_name = {to: stamp for to, *stamp in listed}
        record = {
            "input": _fingerprint(letter),
            "messages": by_name,
            **({"copies": listed} if len(by_name) < len(listed) else {}),  # Namesakes got one each.
            "expires_at": clock.format_optional(letter.expires_at),
            "encrypted": messages[0].encrypted,
        }
        return json.dumps(record).encode()


def _fingerprint(letter: Letter) -> str:
    """Stored keys outlive releases, so what goes into this may never change."""
    routing = [
        sorted(letter.audience or letter.to),
        letter.correlation_id,
        letter.expiry_as_given,
        letter.in_reply_to,
        *(["encrypt"] if letter.encrypt else []),
    ]
    return ids.digest(json.dumps([routing, letter.fields], sort_keys=True), letter.subject, letter.body)
