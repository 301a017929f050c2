"""Reservations for the features that present them. Failures are `MailboxError`s."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace

from ainbox import (
    Mailbox,
)

from . import conflicts, store
from .actions import release_exactly
from .store import COLLECTION, Reservation

__all__ = ["COLLECTION", "Reservation", "may_be_any", "refusal", "release", "reservations"]


def reservations(mailbox: Mailbox) -> list[Reservation]:
    """Those that have not lapsed, in every repository. They change with the records of `COLLECTION`."""
    return store.held_anywhere(mailbox)


def may_be_any(mailbox: Mailbox) -> bool:
    """False only if every record can be read, and nobody holds anything."""
    return store.may_be_any(mailbox)


def release(mailbox: Mailbox, repository: str, holder: str, pattern: str) -> Reservation:
    """One that `reservations` gave, by those three attributes. If it is another agent's, that one is told."""
    return release_exactly(mailbox, repository, holder, pattern)


def refusal(
    mailbox: Mailbox, paths: Iterable[str], name: str | None, session: str, is_admitted: Callable[[str], bool]
) -> str | None:
    """Why the files at these absolute paths must not be edited, and whom to ask. None if they may be.

    A hook tells this to a model, so a holder's reason is left out unless the holder `is_admitted`.
    """
    is_own = conflicts.ownership(mailbox, name, session)
    found = conflicts.clashes(mailbox, map(os.path.realpath, paths), is_own)
    if not found:
        return None
    told = [
        conflicts.Clash(path, held if is_admitted(held.holder) else replace(held, reason=""))
        for path, held in found
    ]
    return str(conflicts.refusal(told))
