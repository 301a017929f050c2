"""What `mailbox doctor` says of the ballots."""

from __future__ import annotations

from collections.abc import Iterator

from ainbox._core.context import Context
from ainbox._core.message import ids
from ainbox._plugins.checks import Finding

from . import legacy, store
from .model import KINDS, Damage


def findings(context: Context) -> Iterator[Finding]:
    for damage in dict.fromkeys(_damage(context)):
        yield Finding(check="ballots", status="warning", message=str(damage), remedy=store.DAMAGE_REMEDY)


def _damage(context: Context) -> Iterator[Damage]:
    exchange = context.exchange
    for kind in KINDS.values():
        records = {stored.key: stored for stored in exchange.records(kind.collection)}
        for key in sorted({*records, *(exchange.mirror.keys(kind.collection) if exchange.mirror else ())}):
            folder = store.mirror_folder(context, kind, key) if ids.is_id(key) else {}
            try:
                stored = records.get(key)
                ballot = (
                    store.parsed(kind, stored) if stored else store.unrecorded(context, kind, key, folder)
                )
                yield from legacy.damaged(ballot, folder) if ballot else ()
            except store.DamagedBallotError as error:
                yield error.damage
