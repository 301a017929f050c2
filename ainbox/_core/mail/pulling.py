"""From the exchange to the inbox."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from ainbox._core.context import Session
from ainbox._core.errors import BusyError
from ainbox._core.exchange.interface import Claim
from ainbox._core.message import storage
from ainbox._core.message.model import Message, file_name, same_letter
from ainbox._core.message.storage import ID_TAKEN, Stored
from ainbox._core.system import clock, files
from ainbox._core.workspace import Workspace


def pull(session: Session) -> int:
    session.check_protection()
    # Whoever is busy with an expired message, or can write where we cannot, will replace it.
    with session.carrying_on("Expired mail was left in the exchange"), suppress(BusyError):
        _expire(session)
    pulled, total = 0, None
    for claiming in session.exchange.claims(session.agent):
        session.workspace.create()
        with claiming as claim:
            received = _receive(session, claim)
        session.emit("received", received)
        pulled += len(received)
        total = total or claim.total
        session.progress("Pulling", pulled, total)
    return pulled


def take_in(session: Session, stored: Stored) -> int:
    """Move a file to the inbox as if it had been pulled."""
    session.workspace.create()
    received = _receive(session, Claim([stored], lambda parcel: files.remove(parcel.place)))
    session.emit("received", received)
    return len(received)


def _admitted(session: Session, claim: Claim) -> list[Stored]:
    """What is refused never enters the inbox, where other programs look too."""
    if not session.requires_signed:
        return claim.parcels
    from . import decrypt, set_aside

    admitted = []
    for parcel in claim.parcels:
        verdict = decrypt.verdict_on(session, parcel.message)
        if decrypt.is_refused(session, parcel.message, verdict):
            set_aside.keep(session, parcel, verdict.cause)
            claim.acknowledge(parcel)
        else:
            admitted.append(parcel)
    return admitted


def _receive(session: Session, claim: Claim) -> list[Message]:
    workspace = session.workspace
    arrivals: dict[str, Message] = {}
    accepted: list[Stored] = []
    for parcel in _admitted(session, claim):
        message = parcel.message
        if earlier := arrivals.get(message.id) or _copy_held(workspace, parcel):
            if not same_letter(earlier, message):
                session.report_damage(parcel.place, ID_TAKEN)
                continue
        else:
            arrivals[message.id] = replace(message, received_at=clock.now())
        accepted.append(parcel)
    # The ledger comes first, so that a crash leaves a stale name in it and not a missing one.
    workspace.ledger.add(map(file_name, arrivals.values()))
    for refused in storage.store_all(workspace.inbox, list(arrivals.values())):
        del arrivals[refused.id]
        for parcel in [parcel for parcel in accepted if parcel.message.id == refused.id]:
            session.report_damage(parcel.place, ID_TAKEN)
            accepted.remove(parcel)
    for parcel in accepted:
        claim.acknowledge(parcel)
    return list(arrivals.values())


def _copy_held(workspace: Workspace, parcel: Stored) -> Message | None:
    """Reading fills the archive before it empties the inbox, hence the order."""
    names = {parcel.name, file_name(parcel.message), *workspace.ledger.names_of(parcel.message.id)}
    for folder in (workspace.inbox, workspace.archive):
        for name in names:
            held = storage.load(os.path.join(folder, name), storage.ignore_damage)
            if held and held.message.id == parcel.message.id:
                return held.message
    return None


def _expire(session: Session) -> None:
    for claiming in session.exchange.expired_claims():
        from . import expiry

        with claiming as claim:
            replaced = expiry.publish_notices(session, claim.parcels)
            for parcel in replaced:
                claim.acknowledge(parcel)
        session.emit("expired", [parcel.message for parcel in replaced])
