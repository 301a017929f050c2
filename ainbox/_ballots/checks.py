"""What `mailbox doctor` says of the ballots."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.session import Session
from .._core.upkeep import Finding
from . import legacy, store
from .kinds import KINDS
from .model import Damage


def findings(session: Session) -> Iterator[Finding]:
    for damage in _damage(session):
        yield Finding(
            check="ballots",
            status="warning",
            message=f"{damage.place} is damaged: {damage.cause}",
            remedy=store.DAMAGE_REMEDY,
        )


def _damage(session: Session) -> Iterator[Damage]:
    exchange = session.exchange
    for kind in KINDS.values():
        for stored in exchange.records(kind.collection):
            try:
                store.parsed(kind, stored)
            except store.DamagedBallotError as error:
                yield error.damage
        for key in exchange.mirror.keys(kind.collection) if exchange.mirror else ():
            yield from legacy.unreadable(store.folder_of(session, kind, key))
