"""Reservations for the features that present them. Failures are `MailboxError`s."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace

from ainbox import Mailbox

from . import conflicts
from .actions import release_exactly as release
from .store import COLLECTION, Reservation, may_be_any
from .store import held_anywhere as reservations

__all__ = ["COLLECTION", "Reservation", "may_be_any", "refusal", "release", "reservations"]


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
    return str(conflicts.refusal(mailbox, told))
