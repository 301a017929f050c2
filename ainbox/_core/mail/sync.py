"""Push moves mail from the outbox to the exchange, and pull from the exchange to the inbox."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ainbox._core.config import kept
from ainbox._core.context import Context
from ainbox._core.errors import BusyError
from ainbox._core.exchange import presence
from ainbox._core.exchange.interface import Claim
from ainbox._core.message import format, storage
from ainbox._core.message.model import (
    OWN_SENDERS,
    Message,
    file_name,
    is_expired,
    is_retraction,
    is_same_message,
    signature_in,
)
from ainbox._core.message.storage import ID_TAKEN, Stored
from ainbox._core.system import clock, files

from . import decrypt, expiry, retractions, routing, set_aside, stand_in
from .encrypt import sealed_in_outbox
from .inbox import Inbox
from .send import OUTBOX_LOCK, finish_interrupted
from .workspace import Workspace


def sync(context: Context, *, outgoing: bool, incoming: bool) -> tuple[int, int]:
    """How many messages were pushed, and how many pulled."""
    context.damaged.clear()
    presence.announce(context)
    pushed = push(context) if outgoing else 0
    pulled = pull(context) if incoming else 0
    if incoming:
        Inbox(context).expire()
    return pushed, pulled


def push(context: Context) -> int:
    workspace = context.workspace
    waiting = _waiting(context)
    pushed, total = 0, len(waiting)
    while waiting:
        with workspace.lock("push"):
            batch = storage.take_batch(workspace.outbox, waiting, context.report_damage)
            live: list[Stored] = []
            overdue: list[Stored] = []
            for stored in _fit_to_leave(context, batch):
                (overdue if is_expired(stored.message) else live).append(stored)
            sent = _publish(context, live)
            expired = _expire_in_outbox(context, overdue)
        context.emit("sent", sent)
        context.emit("expired", expired)
        pushed += len(sent)
        context.progress("Pushing", total - len(waiting), total)
    return pushed


def push_if_possible(context: Context) -> None:
    with context.warn_on_error("Mail stays queued until the next `mailbox sync`"):
        push(context)


def _waiting(context: Context) -> deque[str]:
    workspace = context.workspace
    if not files.list_folder(workspace.outbox):
        return deque()
    workspace.create()
    with workspace.lock(OUTBOX_LOCK):  # A listing during a send could miss an earlier message.
        names = files.list_folder(workspace.outbox)
        if not all(map(storage.is_message_name, names)):
            finish_interrupted(workspace)
            names = files.list_folder(workspace.outbox)
        for pushed in set(files.list_folder(workspace.public_notes)).difference(names):
            files.remove(os.path.join(workspace.public_notes, pushed))
    files.clear_abandoned(workspace.outbox, names)
    return deque(sorted(filter(storage.is_message_name, names)))


def _fit_to_leave(context: Context, batch: list[Stored]) -> list[Stored]:
    batch = [stored for stored in batch if not _is_held_as_forged(context, stored)]
    if not context.settings.encrypts_now():
        return batch
    return [sealed for stored in batch if (sealed := sealed_in_outbox(context, stored))]


def _is_held_as_forged(context: Context, stored: Stored) -> bool:
    sender = stored.message.sender
    if is_forged := sender in OWN_SENDERS and signature_in(stored.message) is None:
        context.report_damage(stored.place, f"only AInbox itself sends as {sender!r}")
    return is_forged


def _publish(context: Context, batch: list[Stored]) -> list[Message]:
    workspace = context.workspace
    ready = []
    for stored in batch:
        if storage.holds_other_message(os.path.join(workspace.sent, stored.name), stored.message):
            context.report_damage(stored.place, ID_TAKEN)
        else:
            ready.append(stored)
    if not ready:
        return []
    refused = context.exchange.publish([stored.message for stored in ready])
    published = []
    for stored in ready:
        if stored.message in refused:
            context.report_damage(stored.place, ID_TAKEN)
        else:
            files.publish(stored.place, os.path.join(workspace.sent, stored.name))
            published.append(stored)
    files.sync_folder(workspace.sent)
    workspace.ledger.add(stored.name for stored in published)
    _keep(context, (stored.message for stored in published))
    for stored in published:
        files.remove(stored.place)
    return [stored.message for stored in published]


def _keep(context: Context, messages: Iterable[Message]) -> None:
    """Both ends do, since the other may be on another machine or in a sandbox."""
    texts = ((file_name(message), format.render(message)) for message in messages)
    kept.keep_mail(context.identity.workspace, routing.own_project(context), texts)


def _expire_in_outbox(context: Context, overdue: list[Stored]) -> list[Message]:
    replaced = expiry.publish_notices(context, overdue)
    for stored in replaced:
        files.remove(stored.place)
    return [stored.message for stored in replaced]


def pull(context: Context) -> int:
    context.check_protection()
    # If this fails, another process will replace the expired message with its notice.
    with context.warn_on_error("Expired mail was left in the exchange"), suppress(BusyError):
        _expire_in_exchange(context)
    pulled, total = 0, None
    own = routing.OwnMail(context)
    for claiming in context.exchange.claims(context.agent, own):
        context.workspace.create()
        with claiming as claim:
            parcels = [parcel for parcel in claim.parcels if own.includes(parcel.message._route)]
            expired = _expire_uncollected(context, claim, own)
            received = _receive(context, claim._replace(parcels=parcels))
        context.emit("received", received)
        context.emit("expired", expired)
        context.catch_up_if_behind()
        pulled += len(received)
        total = total or claim.total
        context.progress("Pulling", pulled, total)
    return pulled


def _expire_uncollected(context: Context, claim: Claim, own: routing.OwnMail) -> list[Message]:
    """Mail for a namesake that never came goes to `dlq` in the end, and not to the wrong agent."""
    others = (parcel for parcel in claim.parcels if not own.includes(parcel.message._route))
    overdue = [one for one in others if routing.is_overdue(one.message.sent_at)]
    replaced: list[Stored] = []
    with context.warn_on_error("A namesake's overdue mail was left in the exchange"):
        replaced = expiry.publish_notices(context, overdue)
    for parcel in replaced:
        claim.acknowledge(parcel)
    return [parcel.message for parcel in replaced]


def take_in(context: Context, stored: Stored) -> int:
    """Move a file to the inbox as if it had been pulled."""
    context.workspace.create()
    received = _receive(context, Claim([stored], lambda parcel: files.remove(parcel.place)))
    context.emit("received", received)
    return len(received)


def _admitted(context: Context, claim: Claim) -> list[Stored]:
    """Mail that `require_signed` refuses never enters the inbox, since other programs read that too."""
    if not context.requires_signed:
        return claim.parcels
    admitted = []
    for parcel in claim.parcels:
        verdict = decrypt.verdict_on(context, parcel.message)
        if decrypt.is_refused(context, parcel.message, verdict):
            set_aside.keep(context, parcel, verdict.cause)
            claim.acknowledge(parcel)
        else:
            admitted.append(parcel)
    return admitted


def _receive(context: Context, claim: Claim) -> list[Message]:
    workspace = context.workspace
    arrivals: dict[str, Message] = {}
    accepted: list[Stored] = []
    parcels = _admitted(context, claim)
    withdrawn = {
        id
        for parcel in parcels
        if is_retraction(parcel.message) and not retractions.apply(context, parcel.message, parcels)
        for id in (parcel.message.id, parcel.message.in_reply_to)
    }
    for parcel in parcels:
        message = parcel.message
        if earlier := arrivals.get(message.id) or _copy_held(workspace, parcel):
            if not is_same_message(earlier, message):
                context.report_damage(parcel.place, ID_TAKEN)
                continue
        elif message.id not in withdrawn:
            arrivals[message.id] = replace(message, received_at=clock.now())
        accepted.append(parcel)
    stand_in.apply(context, arrivals.values())
    # The ledger comes first, so that a crash leaves a stale name in it and not a missing one.
    workspace.ledger.add(map(file_name, arrivals.values()))
    for refused in storage.store_all(workspace.inbox, list(arrivals.values())):
        del arrivals[refused.id]
        for parcel in [parcel for parcel in accepted if parcel.message.id == refused.id]:
            context.report_damage(parcel.place, ID_TAKEN)
            accepted.remove(parcel)
    _keep(context, arrivals.values())
    for parcel in accepted:
        claim.acknowledge(parcel)
    return list(arrivals.values())


def _copy_held(workspace: Workspace, parcel: Stored) -> Message | None:
    """Reading fills the archive before it empties the inbox, hence the order."""
    names = {parcel.name, file_name(parcel.message), *workspace.ledger.names_of(parcel.message.id)}
    for folder in (workspace.inbox, workspace.archive, workspace.retracted_inbox):
        for name in names:
            held = storage.load(os.path.join(folder, name), storage.ignore_damage)
            if held and held.message.id == parcel.message.id:
                return held.message
    return None


def _expire_in_exchange(context: Context) -> None:
    for claiming in context.exchange.expired_claims():
        with claiming as claim:
            replaced = expiry.publish_notices(context, claim.parcels)
            for parcel in replaced:
                claim.acknowledge(parcel)
        context.emit("expired", [parcel.message for parcel in replaced])
