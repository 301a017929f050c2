"""The workspace's folders, as sources."""

from __future__ import annotations

import os
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.errors import Malformed
from ainbox._core.mail import lookup
from ainbox._core.mail.decrypt import decrypt_and_verify
from ainbox._core.message import format, header, storage
from ainbox._core.message.model import is_expired
from ainbox._core.system import caches, clock, files, text
from ainbox._plugins.search import Document, Source


def sources(context: Context) -> list[Source]:
    """In the order that mail moves, so that a message on its way is seen in one of them."""
    context.check_protection()
    mail = [MailFolder(context, name) for name in ("inbox", "archive", "outbox", "sent")]
    return [*mail, Drafts(context, "draft")]


def _settled_stamp(path: str) -> int | None:
    try:
        stamp = caches.change_stamp(path)
    except OSError:
        return None
    return stamp if caches.is_settled(stamp) else None


class _Folder(Source):
    def __init__(self, context: Context, folder: str) -> None:
        self.key = self.folder = folder
        self._context = context
        self._path = os.path.join(context.workspace.mailbox, folder)

    def version(self, name: str) -> int | None:
        return _settled_stamp(f"{self._path}{os.sep}{name}")


class MailFolder(_Folder):
    def __init__(self, context: Context, folder: str) -> None:
        super().__init__(context, folder)
        if context.has_keys:  # With other keys, other mail can be decrypted.
            self.key += f" {caches.change_stamp(context.keys_folder)}"

    def stamp(self) -> int | None:
        return _settled_stamp(self._path)

    def names(self) -> list[str]:
        return files.list_folder(self._path)

    def load(self, name: str) -> Document | None:
        if os.path.basename(name) != name or not storage.is_message_name(name):
            return None
        stored = storage.load(os.path.join(self._path, name), self._context.report_damage)
        if stored is None or lookup.owner(self._context, self._path, stored.message) != self._context.agent:
            return None
        if self.folder in ("inbox", "outbox") and is_expired(stored.message):
            return None
        if (stored := decrypt_and_verify(self._context, stored)) is None:
            return None
        message = stored.message
        return Document(
            id=message.id,
            sender=message.sender,
            recipient=message.to,
            subject=message.subject,
            body=message.body,
            at=message.sent_at,
            correlation_id=message.correlation_id,
            place=stored.place,
            signature=message.signature,
            encrypted=message.encrypted,
        )


class Drafts(_Folder):
    """Any text file, in subfolders too, with a header or without."""

    def stamp(self) -> None:
        return None

    def names(self) -> list[str]:
        found = []
        for folder, below, names in os.walk(self._path):
            below[:] = [name for name in below if not name.startswith(".")]
            found += [os.path.join(folder, name)[len(self._path) + 1 :] for name in names if name[0] != "."]
        return found

    def load(self, name: str) -> Document | None:
        path = os.path.join(self._path, name)
        if not os.path.realpath(path).startswith(os.path.join(os.path.realpath(self._path), "")):
            return None
        try:
            with files.open_regular(path) as stream:
                content = text.read_limited(stream, format.MAX_BODY, format.BODY_TOO_LONG)
                changed_at = clock.from_epoch(os.fstat(stream.fileno()).st_mtime)
        except (OSError, Malformed, ValueError, OverflowError):
            return None
        values: dict[str, str] = {}
        with suppress(Malformed):
            lines, body = header.split(content)
            values = {key: field.value for key, field in format.sort_fields(lines)[0].items()}
            content = body
        return Document(
            id=name,
            sender=self._context.agent,
            recipient=" ".join(values.get("to", "").split()),
            subject=" ".join(values.get("subject", "").split()) or name,
            body=content,
            at=changed_at,
            correlation_id=values.get("correlation_id"),
            place=path,
        )
