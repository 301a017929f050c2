"""A push and a pull in one, and what came of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ainbox._core import presence
from ainbox._core.context import Session

from . import pulling, pushing
from .inbox import Inbox


@dataclass(frozen=True, kw_only=True)
class SyncResult:
    """How many messages moved, and the cause for each damaged file that was left where it is."""

    pushed: int
    pulled: int
    skipped: Mapping[str, str]


def sync(session: Session, *, push: bool, pull: bool) -> SyncResult:
    session.damaged.clear()
    presence.announce(session)
    pushed = pushing.push(session) if push else 0
    pulled = pulling.pull(session) if pull else 0
    if pull:
        Inbox(session).expire()
    return SyncResult(pushed=pushed, pulled=pulled, skipped=dict(session.damaged))
