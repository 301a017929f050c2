"""Waiting mail. It leaves one exchange only once the other has stored it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager

from ainbox._core.context import Context
from ainbox._core.exchange.interface import Claim, Exchange
from ainbox._core.message.storage import ID_TAKEN


def move(source: Context, target: Exchange) -> int:
    moved = 0
    for claiming in _all_claims(source.exchange):
        with claiming as claim:
            refused = target.adopt([parcel.message for parcel in claim.parcels])
            for parcel in claim.parcels:
                if parcel.message in refused:
                    source.report_damage(parcel.place, ID_TAKEN)
                else:
                    claim.acknowledge(parcel)
                    moved += 1
        source.progress("Moving", moved, None)
    return moved


def _all_claims(exchange: Exchange) -> Iterator[AbstractContextManager[Claim]]:
    """Expired mail comes last, to take in what expires meanwhile. Its notice is the target's to make."""
    for recipient in exchange.recipients():
        yield from exchange.claims(recipient)
    yield from exchange.expired_claims()
