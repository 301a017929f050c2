"""Reservations for the features that present them. Failures are `MailboxError`s."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace

from ainbox._api import Mailbox, context_of
from ainbox._core.config import channel_settings
from ainbox._core.errors import typed_errors

from . import conflicts, store
from .actions import release_exactly
from .store import COLLECTION, Reservation

__all__ = ["COLLECTION", "Reservation", "may_be_any", "refusal", "release", "reservations"]


@typed_errors()
def reservations(mailbox: Mailbox) -> list[Reservation]:
    """Those that have not lapsed, in every repository. They change with the records of `COLLECTION`."""
    return store.held_anywhere(context_of(mailbox))


@typed_errors()
def may_be_any(mailbox: Mailbox) -> bool:
    """False only if every record can be read, and nobody holds anything."""
    return store.may_be_any(context_of(mailbox))


@typed_errors()
def release(mailbox: Mailbox, repository: str, holder: str, pattern: str) -> Reservation:
    """One that `reservations` gave, by those three attributes. If it is another agent's, that one is told."""
    return release_exactly(context_of(mailbox), repository, holder, pattern)


@typed_errors()
def refusal(mailbox: Mailbox, paths: Iterable[str], name: str | None, host_session: str) -> str | None:
    """Why the files at these absolute paths must not be edited, and whom to ask. None if they may be.

    A model is told this unasked, so it has the reasons only of holders whom the allowlist admits.
    """
    context = context_of(mailbox)
    is_own = conflicts.ownership(context, name, host_session)
    found = conflicts.clashes(context, map(os.path.realpath, paths), is_own)
    if not found:
        return None
    is_admitted = channel_settings.admission(context.warn)
    told = [
        conflicts.Clash(path, held if is_admitted(held.holder) else replace(held, reason=""))
        for path, held in found
    ]
    return str(conflicts.refusal(told))
