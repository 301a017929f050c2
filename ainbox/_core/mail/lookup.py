"""Finding an agent's message by its id, or by a unique start of it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, NotFoundError
from ainbox._core.message import ids, storage
from ainbox._core.message.index import SMALL_FOLDER
from ainbox._core.message.model import Message, is_expired
from ainbox._core.message.storage import Stored
from ainbox._core.system import files
from ainbox._core.system.text import clip

from .decrypt import decrypt_and_verify


def owner(context: Context, folder: str, message: Message) -> str:
    workspace = context.workspace
    return (
        message.sender
        if folder in (workspace.outbox, workspace.sent, workspace.retracted_sent)
        else message.to
    )


def find(context: Context, typed: str, folders: Sequence[str], *, whole: bool = False) -> Stored:
    """Where one message is in several of `folders`, the first counts. With `whole`, no prefix will do."""
    wanted = typed.strip()
    if not wanted:
        raise InvalidValueError("The id is empty", "`mailbox list` shows the ids.")
    found = candidates(context, wanted, folders)
    own = [stored for stored in found if _owner_of(context, stored) == context.agent]
    own = [stored for stored in own if stored.message.id == wanted] or ([] if whole else own)
    distinct = sorted({stored.message.id for stored in own})
    if len(distinct) > 1:
        raise InvalidValueError(
            f"{len(distinct)} ids start with {wanted!r} ({', '.join(distinct[:5])})", "Give more of the id."
        )
    if not own:
        raise _not_found(context, wanted, found)
    stored = storage.load(own[0].place, storage.refuse_damage)
    if stored is None:
        return find(context, distinct[0], folders)  # It has just moved on.
    if is_expired(stored.message) and os.path.dirname(stored.place) == context.workspace.inbox:
        raise NotFoundError(f"Message {stored.message.id} has expired", "Its text goes to the mail of `dlq`.")
    if shown := decrypt_and_verify(context, stored):
        return shown
    raise NotFoundError(
        f"Message {stored.message.id} was set aside, or is encrypted to a key that is not here",
        "See `mailbox keys list`.",
    )


def candidates(context: Context, wanted: str, folders: Sequence[str]) -> list[Stored]:
    """The headers, as stored, of the mail that an id or its start may mean."""
    return _found_in_ledger(context, wanted, folders) or _found_by_listing(wanted, folders)


def where_to_read(context: Context, message: Message, file_name: str) -> str:
    """Where to find all of a long message. The archived file of an encrypted one is no use for that."""
    if message.encrypted:
        naming = f" --as {shlex.quote(context.given_name)}" if context.given_name else ""
        return f"`mailbox{naming} read --id {message.id} > FILE` saves all of it."
    return f"All of it is in {os.path.join(context.workspace.archive, file_name)}"


def _owner_of(context: Context, stored: Stored) -> str:
    return owner(context, os.path.dirname(stored.place), stored.message)


def _headers(paths: Iterable[str], wanted: str) -> Iterator[Stored]:
    for path in paths:
        is_meant = ids.id_in(os.path.basename(path)) == wanted
        on_damage = storage.refuse_damage if is_meant else storage.ignore_damage
        stored = storage.load(path, on_damage, header_only=True)
        if stored and stored.message.id.startswith(wanted):
            yield stored


def _found_in_ledger(context: Context, wanted: str, folders: Sequence[str]) -> list[Stored]:
    names = context.workspace.ledger.names_of(wanted) if context.workspace.exists() else []
    found = _headers((os.path.join(folder, name) for folder in folders for name in names), wanted)
    return [stored for stored in found if _owner_of(context, stored) == context.agent]


def _found_by_listing(wanted: str, folders: Sequence[str]) -> list[Stored]:
    found: list[Stored] = []
    for folder in folders:
        names = files.list_folder(folder)
        if len(names) > SMALL_FOLDER:
            names = [name for name in names if (ids.id_in(name) or wanted).startswith(wanted)]
        paths = (os.path.join(folder, name) for name in sorted(names) if storage.is_message_name(name))
        found += _headers(paths, wanted)
    return found


def _not_found(context: Context, wanted: str, others: list[Stored]) -> NotFoundError:
    message = f"No message with the id {clip(wanted)!r} for {context.agent}"
    if others:
        return NotFoundError(message, f"It belongs to {_owner_of(context, others[0])!r}; see --as.")
    return NotFoundError(message, "`mailbox list` shows the unread ones.")
