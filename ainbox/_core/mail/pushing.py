"""From the outbox to the exchange, and then to `sent/`."""

from __future__ import annotations

import os
from collections import deque

from ainbox._core.context import Session
from ainbox._core.message import storage
from ainbox._core.message.model import OWN_SENDERS, Message, is_expired, signature_in
from ainbox._core.message.storage import ID_TAKEN, Stored
from ainbox._core.system import files

from .send import OUTBOX_LOCK


def push(session: Session) -> int:
    workspace = session.workspace
    waiting = _waiting(session)
    pushed, total = 0, len(waiting)
    while waiting:
        with workspace.lock("push"):
            batch = storage.take_batch(workspace.outbox, waiting, session.report_damage)
            live: list[Stored] = []
            overdue: list[Stored] = []
            for stored in _fit_to_leave(session, batch):
                (overdue if is_expired(stored.message) else live).append(stored)
            sent = _publish(session, live)
            expired = _expire(session, overdue)
        session.emit("sent", sent)
        session.emit("expired", expired)
        pushed += len(sent)
        session.progress("Pushing", total - len(waiting), total)
    return pushed


def push_if_possible(session: Session) -> None:
    with session.carrying_on("Mail stays queued until the next `mailbox sync`"):
        push(session)


def _waiting(session: Session) -> deque[str]:
    workspace = session.workspace
    if not files.list_folder(workspace.outbox):
        return deque()
    workspace.create()
    with workspace.lock(OUTBOX_LOCK):  # A listing during a send could miss an earlier message.
        names = files.list_folder(workspace.outbox)
        if not all(map(storage.is_message_name, names)):
            from .dispatch import finish_interrupted

            finish_interrupted(workspace)
            names = files.list_folder(workspace.outbox)
        for pushed in set(files.list_folder(workspace.public_notes)).difference(names):
            files.remove(os.path.join(workspace.public_notes, pushed))
    files.clear_abandoned(workspace.outbox, names)
    return deque(sorted(filter(storage.is_message_name, names)))


def _fit_to_leave(session: Session, batch: list[Stored]) -> list[Stored]:
    batch = [stored for stored in batch if not _is_held_as_forged(session, stored)]
    if not session.settings.encrypts_now():
        return batch
    from .encrypt import sealed_in_outbox

    return [sealed for stored in batch if (sealed := sealed_in_outbox(session, stored))]


def _is_held_as_forged(session: Session, stored: Stored) -> bool:
    sender = stored.message.sender
    if is_forged := sender in OWN_SENDERS and signature_in(stored.message) is None:
        session.report_damage(stored.place, f"only AInbox itself sends as {sender!r}")
    return is_forged


def _publish(session: Session, batch: list[Stored]) -> list[Message]:
    workspace = session.workspace
    ready = []
    for stored in batch:
        if storage.holds_other_letter(os.path.join(workspace.sent, stored.name), stored.message):
            session.report_damage(stored.place, ID_TAKEN)
        else:
            ready.append(stored)
    if not ready:
        return []
    refused = session.exchange.publish([stored.message for stored in ready])
    published = []
    for stored in ready:
        if stored.message in refused:
            session.report_damage(stored.place, ID_TAKEN)
        else:
            files.publish(stored.place, os.path.join(workspace.sent, stored.name))
            published.append(stored)
    files.sync_folder(workspace.sent)
    workspace.ledger.add(stored.name for stored in published)
    for stored in published:
        files.remove(stored.place)
    return [stored.message for stored in published]


def _expire(session: Session, overdue: list[Stored]) -> list[Message]:
    if not overdue:
        return []
    from . import expiry

    replaced = expiry.publish_notices(session, overdue)
    for stored in replaced:
        files.remove(stored.place)
    return [stored.message for stored in replaced]
