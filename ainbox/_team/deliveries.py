"""Sent mail: what has become of it, judged by receipts and by the files in reach, and sending it again."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, NotFoundError
from ainbox._core.exchange import presence, receipts
from ainbox._core.exchange.liveness import Place
from ainbox._core.exchange.records import Value, entries
from ainbox._core.mail import encrypt, lookup, sync
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import storage
from ainbox._core.message.model import Message, file_name, is_expired
from ainbox._core.message.storage import ID_TAKEN
from ainbox._core.system import clock, files
from ainbox._core.system.text import clip

_CLOCK_SKEW_SECONDS = 3600
Outcome = Literal["resent", "pushed", "waiting", "expired", "plain", "elsewhere", "no_copy"]


@dataclass(frozen=True, kw_only=True)
class Delivery:
    id: str
    to: str
    state: Literal["queued", "waiting", "delivered", "read", "expired", "retracted", "unknown"]
    queued_at: datetime | None = None
    pushed_at: datetime | None = None
    delivered_at: datetime | None = None
    read_at: datetime | None = None
    expired_at: datetime | None = None
    workspace: str | None = None
    """The one that pulled it."""
    lost: bool = False
    """It was delivered, and has vanished from that workspace unread."""


def _own_message(context: Context, typed: str) -> storage.Stored:
    """As it is stored, sealed or not."""
    workspace = context.workspace
    try:
        found = lookup.find(context, typed, (workspace.outbox, workspace.sent))
    except NotFoundError as error:
        hint = (
            error.hint if "--as" in error.hint else "Give the id that `send` printed, in the same workspace."
        )
        raise NotFoundError(f"{context.agent} has sent no message {clip(typed)!r} from here", hint) from None
    return storage.load(found.place, storage.refuse_damage) or _own_message(context, typed)


def trace(context: Context, typed: str) -> Delivery:
    try:
        stored = _own_message(context, typed)
    except NotFoundError:
        with suppress(NotFoundError):
            message = lookup.find(context, typed, (context.workspace.retracted_sent,)).message
            return Delivery(id=message.id, to=message.to, state="retracted", queued_at=message.sent_at)
        if expired := _expired_in_the_outbox(context, typed.strip()):
            return expired
        raise
    message = stored.message
    if os.path.dirname(stored.place) != context.workspace.outbox:
        return _after_the_push(context, message)
    expired_at = message.expires_at if is_expired(message) else None
    state: Literal["expired", "queued"] = "expired" if expired_at else "queued"
    return Delivery(
        id=message.id, to=message.to, state=state, queued_at=message.sent_at, expired_at=expired_at
    )


def _after_the_push(context: Context, message: Message) -> Delivery:
    # In the order that mail moves, so that one on its way is seen at some step.
    is_waiting = context.exchange.holds(message)
    own = _steps(context, message.sender, message.to, message, ("sent", "expired"))
    theirs = _steps(context, message.to, message.sender, message, ("received", "read"))
    received = entries([theirs.get("received")], host=str, workspace=str)
    places = presence.of(context, message.to).places
    pulled_to = [
        next((one for one in places if one.has_pulled(receipt)), Place(receipt["host"], receipt["workspace"]))
        for receipt in received
    ]
    place, copy = _copy_among(message, [*pulled_to, *places])
    if is_waiting and not copy:  # It was sent again, and where it went before no longer matters.
        received, pulled_to = [], []
    read_at = _time(theirs.get("read")) or (copy.read_at if copy else None)
    is_delivered = bool(received or copy)
    state: Literal["waiting", "delivered", "read", "expired", "unknown"]
    if read_at:
        state = "read"
    elif "expired" in own or (is_expired(message) and (is_waiting or is_delivered)):
        state = "expired"
    elif is_waiting:
        state = "waiting"
    else:  # With no receipt, AInbox 0.2 has taken it, or its receipts have been cleared.
        state = "unknown" if is_expired(message) else "delivered"
    return Delivery(
        id=message.id,
        to=message.to,
        state=state,
        queued_at=message.sent_at,
        pushed_at=_time(own.get("sent")),
        delivered_at=_time(received[0] if received else None) or (copy.received_at if copy else None),
        read_at=read_at,
        expired_at=message.expires_at if state == "expired" else None,
        workspace=next((one.workspace for one in (place, *pulled_to) if one), None),
        lost=state == "delivered" and not copy and any(_has_vanished(message, one) for one in pulled_to),
    )


def _steps(
    context: Context, owner: str, other: str, message: Message, steps: Iterable[str]
) -> dict[str, Value]:
    """The latest receipt for each."""
    found: dict[str, Value] = {}
    since = min(message.sent_at, clock.now()).timestamp() - _CLOCK_SKEW_SECONDS
    for entry in receipts.log_of(context.exchange, owner, since):
        if entry["step"] in steps and f" {message.id} " in f" {entry['ids'].get(other, '')} ":
            found.setdefault(entry["step"], entry)
    return found


def _paths(message: Message, place: Place) -> list[str]:
    workspace = Workspace(place.workspace)
    return [os.path.join(folder, file_name(message)) for folder in (workspace.inbox, workspace.archive)]


def _copy_among(message: Message, candidates: list[Place]) -> tuple[Place | None, Message | None]:
    for place in candidates:
        for path in _paths(message, place) if place.is_local else ():
            with suppress(ValueError):
                if stored := storage.load(path, storage.ignore_damage, header_only=True):
                    return place, stored.message
    return None, None


def _has_vanished(message: Message, place: Place) -> bool:
    if place.why_gone:
        return True
    is_there = place.is_local and os.path.isdir(place.workspace)
    return is_there and all(map(files.is_missing, _paths(message, place)))


def _expired_in_the_outbox(context: Context, start: str) -> Delivery | None:
    """Its file is gone, since it never got as far as `sent/`."""
    for entry in receipts.log_of(context.exchange, context.agent):
        for to, listed in entry["ids"].items() if entry["step"] == "expired" else ():
            if found := next((id for id in listed.split() if id.startswith(start)), None):
                return Delivery(id=found, to=to, state="expired", expired_at=_time(entry))
    return None


def _time(entry: Value | None) -> datetime | None:
    return clock.from_epoch(entry["at"]) if entry else None


class Resent(NamedTuple):
    id: str
    to: str
    outcome: Outcome


def resend(context: Context, typed_ids: Iterable[str]) -> list[Resent]:
    """Each goes as it was, with its id and signature, so a workspace that still has it drops the copy."""
    found = {stored.message.id: stored for stored in (_own_message(context, typed) for typed in typed_ids)}
    for stored in found.values():
        if is_expired(stored.message):
            raise ConflictError(
                f"Message {stored.message.id} has expired, so nothing was sent",
                f"`mailbox send --now --draft {shlex.quote(stored.place)} --expires-at 1h` sends it anew.",
            )
        is_sent = os.path.dirname(stored.place) != context.workspace.outbox
        if is_sent and context.settings.encrypts_now() and encrypt.has_plain_text(stored.message):
            raise ConflictError(
                f"Message {stored.message.id} is plain text and `encrypt` is set, so nothing was sent",
                f"`mailbox send --now --draft {shlex.quote(stored.place)}` sends it anew, encrypted.",
            )
    presence.announce(context)
    queued = {id for id, stored in found.items() if os.path.dirname(stored.place) == context.workspace.outbox}
    if queued:
        sync.push(context)
    return [
        Resent(id, stored.message.to, "pushed" if id in queued else publish_again(context, stored.message))
        for id, stored in found.items()
    ]


def publish_again(context: Context, message: Message) -> Literal["resent", "waiting"]:
    if context.exchange.holds(message):
        return "waiting"
    # Before it, so that the log has the steps in their order.
    with context.ignoring_errors():
        receipts.note(context.exchange, "resent", [message])
    if context.exchange.adopt([message]):
        raise ConflictError(f"Cannot send {message.id} again: {ID_TAKEN}", "Send its text as a new message.")
    with context.ignoring_errors():
        receipts.note(context.exchange, "sent", [message])
    return "resent"
