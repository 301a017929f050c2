"""What `mailbox doctor` says of the reservations."""

from __future__ import annotations

from collections.abc import Iterator

from ainbox._core.context import Context
from ainbox._plugins.checks import Finding

from . import record


def findings(context: Context) -> Iterator[Finding]:
    for stored in context.exchange.records(record.COLLECTION):
        if record.is_damaged(stored):
            yield Finding(
                check="reservations",
                status="fault",
                message=f"{stored.place} is damaged or unreadable, so edits of reserved files may pass",
                remedy=record.DAMAGE_REMEDY,
            )
