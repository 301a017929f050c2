"""An agent's private keys: two files in a folder that only their owner can open.

`age.txt` is an identity file as the `age` program reads it. It only ever grows, so old mail still opens.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from ainbox._core.context import Context, keys_folder_of
from ainbox._core.errors import Malformed, StorageError
from ainbox._core.message import ids
from ainbox._core.message.names import safe_name
from ainbox._core.system import caches, clock, files, installation, locks, text

from . import cards, primitives
from .cards import Card

IDENTITIES = "age.txt"
SIGNING = "signing.json"
_LAST_SIGNED = "last-signed-1"


class PrivateKeys(NamedTuple):
    signing_key: str
    identities: list[str]
    card: Card


def locked(context: Context) -> AbstractContextManager[None]:
    return locks.locked(f"{context.keys_folder}.lock")


def load(context: Context) -> PrivateKeys:
    with _reading(context, IDENTITIES) as content:
        identities = [line.strip() for line in content.splitlines() if line.strip()[:1] not in ("", "#")]
        *_, recipient = map(primitives.recipient_of, identities or [""])
    with _reading(context, SIGNING) as content:
        stored = json.loads(content)
        return PrivateKeys(
            stored["key"], identities, cards.make(context.agent, stored["key"], recipient, stored["former"])
        )


def create(context: Context) -> None:
    """The folder is renamed into place when it is complete, because `has_keys` only tests that it exists."""
    parent = os.path.dirname(context.keys_folder)
    folder = tempfile.mkdtemp(prefix=".new-", dir=parent)
    _write(folder, IDENTITIES, f"{primitives.new_identity()}\n")
    _write_signing_key(folder, {"schema": 1, "former": {}})
    os.rename(folder, context.keys_folder)
    files.sync_folder(parent)


def rotate(context: Context, *, revoke: bool) -> None:
    """With `revoke`, nothing that the earlier signing keys signed verifies any more."""
    old = load(context)
    with _reading(context, IDENTITIES) as content:
        _write(
            context.keys_folder,
            IDENTITIES,
            f"{text.with_lf(content).rstrip()}\n{primitives.new_identity()}\n",
        )
    with _reading(context, SIGNING) as content:
        stored = json.loads(content)
    former = {**stored["former"], old.card.signing_key: clock.format_time(_end_of_use(context))}
    _write_signing_key(context.keys_folder, {**stored, "former": {} if revoke else former})
    caches.save(_last_signed_path(context.agent), _LAST_SIGNED, None)


def note_signing(context: Context, at: datetime) -> None:
    """Record the latest time of anything signed, for `rotate`. In a sandbox this may silently fail."""
    if at > _last_signed(context):
        caches.save(_last_signed_path(context.agent), _LAST_SIGNED, clock.format_time(at))


def has_never_signed(agent: str) -> bool:
    """False if its keys are another user's or on another machine, where that cannot be told."""
    return os.path.isdir(keys_folder_of(agent)) and files.is_missing(_last_signed_path(agent))


def _end_of_use(context: Context) -> datetime:
    """The old key must stay valid for all that it signed, even if the clock was wrong then or is now."""
    workspace = context.workspace
    names = (name for folder in (workspace.outbox, workspace.sent) for name in files.list_folder(folder))
    return max(clock.now(), _last_signed(context), *filter(None, map(ids.time_in, names)))


def _last_signed(context: Context) -> datetime:
    noted = caches.load(_last_signed_path(context.agent), _LAST_SIGNED)
    return clock.parse_time(noted) if noted else clock.from_epoch(0)


def _last_signed_path(agent: str) -> str:
    return os.path.join(installation.user_data_folder(), "last-signed", safe_name(agent))


def _write_signing_key(folder: str, rest: dict[str, Any]) -> None:
    _write(folder, SIGNING, json.dumps({**rest, "key": primitives.new_signing_key()}, indent=1) + "\n")


def _write(folder: str, name: str, content: str) -> None:
    descriptor, temporary = tempfile.mkstemp(prefix=".", dir=folder)
    try:
        with open(descriptor, "wb") as stream:
            stream.write(content.encode())
            stream.flush()
            files.sync(descriptor)
        files.rename(temporary, os.path.join(folder, name))
    finally:
        files.remove(temporary)
    files.sync_folder(folder)


@contextmanager
def _reading(context: Context, name: str) -> Iterator[str]:
    """No error quotes the file, which is secret."""
    path = os.path.join(context.keys_folder, name)
    try:
        yield text.decode(files.read_bytes(path) or b"")
    except (Malformed, ValueError, KeyError, TypeError):
        raise StorageError(
            f"The key file {path} is damaged or missing",
            "Restore it from a backup; or move its folder away and run `mailbox keys rotate`.",
        ) from None
