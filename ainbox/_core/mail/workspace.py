"""The folders inside one workspace's `.mailbox/`."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager

from ainbox._core.config import kept
from ainbox._core.config.paths import CONFIG, MAIL_FOLDERS, MAILBOX
from ainbox._core.errors import StorageError
from ainbox._core.message.id_ledger import IdLedger
from ainbox._core.message.index import FolderIndex
from ainbox._core.message.model import announced_author
from ainbox._core.message.storage import DamageReport
from ainbox._core.system import files, locks


class Workspace:
    def __init__(self, path: str, *, may_be_new: bool = False, holder: str | None = None) -> None:
        """Only with `may_be_new` is the folder itself made, and then only once."""
        self.path = path
        self.holder = holder or path
        """The folder that `.mailbox/` is in. It is `path`, except for the person in charge."""
        self._is_new = may_be_new and files.is_missing(self.holder)
        self.mailbox = os.path.join(self.holder, MAILBOX)
        self.config = os.path.join(self.mailbox, CONFIG)
        self.inbox = os.path.join(self.mailbox, "inbox")
        self.outbox = os.path.join(self.mailbox, "outbox")
        self.sent = os.path.join(self.mailbox, "sent")
        self.archive = os.path.join(self.mailbox, "archive")
        self.draft = os.path.join(self.mailbox, "draft")
        self.retracted_inbox = os.path.join(self.mailbox, "retracted", "inbox")
        self.retracted_sent = os.path.join(self.mailbox, "retracted", "sent")
        self.state = os.path.join(self.mailbox, "state")
        self.cache = os.path.join(self.mailbox, "cache")
        self.message_folders = (self.inbox, self.archive, self.outbox, self.sent)
        """In the order that mail moves, so that a message on its way is seen in one of them."""
        self.public_notes = os.path.join(self.state, "public-mail")
        """The folder that says which queued mail `encrypt` need not seal."""
        self.ledger = IdLedger(os.path.join(self.cache, "ids"), (self.inbox, self.archive, self.sent))

    def exists(self) -> bool:
        return os.path.isdir(self.mailbox)

    @property
    def is_removed(self) -> bool:
        is_missing = files.is_missing(self.holder)
        self._is_new &= is_missing
        return is_missing and not self._is_new

    def check_not_removed(self) -> None:
        if self.is_removed:
            raise StorageError(f"{self.holder} has been removed or moved", "Go on in a folder that exists.")

    def make_folder_if_new(self) -> None:
        if self._is_new:
            files.make_folder(self.holder)
            self._is_new = False

    def create(self) -> None:
        self.check_not_removed()
        self.make_folder_if_new()
        present = files.list_folder(self.mailbox)
        if "inbox" not in present:
            kept.note_creation(self.holder)
        for name in MAIL_FOLDERS:
            if name not in present:
                files.make_folder(os.path.join(self.mailbox, name))
        if ".gitignore" not in present:
            files.replace(os.path.join(self.mailbox, ".gitignore"), b"*\n")

    def lock_path(self, name: str) -> str:
        return os.path.join(self.state, "locks", f"{name}.lock")

    def lock(self, name: str, *, patience: float = locks.PATIENCE_SECONDS) -> AbstractContextManager[None]:
        return locks.locked(self.lock_path(name), patience=patience)

    def inbox_by_recipient(self, on_damage: DamageReport) -> FolderIndex:
        cache = os.path.join(self.cache, "inbox-by-recipient")
        return FolderIndex(self.inbox, cache, lambda message: message.to, on_damage)

    def inbox_by_author(self, on_damage: DamageReport) -> FolderIndex:
        cache = os.path.join(self.cache, "inbox-by-author")
        return FolderIndex(self.inbox, cache, lambda message: announced_author(message) or "", on_damage)

    def by_correlation(self, folder: str, on_damage: DamageReport) -> FolderIndex:
        cache = os.path.join(self.cache, f"{os.path.basename(folder)}-by-correlation")
        return FolderIndex(folder, cache, lambda message: message.correlation_id or "", on_damage)
