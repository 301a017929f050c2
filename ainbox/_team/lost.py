"""Mail that lay unread in a workspace that is gone: finding it, telling its senders, and sending it again."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ainbox._api import Mailbox, context_of, trusted_mailbox
from ainbox._core.context import Context
from ainbox._core.errors import MailboxError
from ainbox._core.exchange import namesakes, presence, receipts
from ainbox._core.exchange.liveness import Place, Presence
from ainbox._core.mail import encrypt, expiry, lookup
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import ids, names, storage
from ainbox._core.message.model import EXPIRY_SENDER, OWN_SENDERS, Message, Route, is_expired
from ainbox._core.message.storage import Stored
from ainbox._core.system import clock, files
from ainbox._core.system.text import counted

from .deliveries import Outcome, Resent, publish_again

EVERYONE = "@all"
_MOST_IDS = 50


def of(context: Context, agent: str, places: Sequence[Place]) -> dict[str, list[str]]:
    """By sender, oldest first, the ids that were pulled into these places and have vanished unread."""
    suspects = list(filter(_may_have_lost_mail, map(Place.followed, places)))
    kept = {id for place in suspects for id in _ids_in(place)}
    lost: dict[str, list[str]] = {}
    for entry in receipts.unread(context.exchange, agent) if suspects else ():
        if any(place.has_pulled(entry) for place in suspects):
            for sender, listed in entry["ids"].items():
                lost.setdefault(sender, [])[:0] = (id for id in listed.split() if id not in kept)
    for sender in lost:  # What has expired in the inbox went to `dlq`.
        log = receipts.log_of(context.exchange, sender)
        expired = {id for one in log if one["step"] == "expired" for id in one["ids"].get(agent, "").split()}
        lost[sender] = [id for id in lost[sender] if ids.is_id(id) and id not in expired]
    return {sender: listed for sender, listed in lost.items() if listed and names.is_name(sender)}


def _may_have_lost_mail(place: Place) -> bool:
    if place.why_gone:
        return True
    if not (place.is_local and os.path.isdir(place.workspace)):
        return False
    is_bare = place.backlog.size and files.is_missing(Workspace(place.workspace).inbox)
    return bool(is_bare or place.emptied or place.has_new_mailbox)


def _ids_in(place: Place) -> Iterator[str | None]:
    workspace = Workspace(place.workspace)
    for folder in (workspace.inbox, workspace.archive) if place.is_local else ():
        with suppress(OSError, ValueError):
            yield from map(ids.id_in, files.list_folder(folder))


def tell_senders(context: Context, agent: str, place: Place, records: Mapping[str, Presence]) -> None:
    """Doing so again makes the same reports, which their readers drop."""
    at = clock.from_epoch(place.emptied or place.seen)
    reports = [
        replace(_report(sender, agent, listed[start : start + _MOST_IDS], at), _route=route)
        for (sender, route), listed in _by_writer(context, agent, of(context, agent, [place])).items()
        if namesakes.meant(route, records.get(sender, Presence()).living_places)
        for start in range(0, len(listed), _MOST_IDS)
    ]
    if reports:
        context.exchange.publish(reports)


def _by_writer(
    context: Context, agent: str, lost: dict[str, list[str]]
) -> dict[tuple[str, Route], list[str]]:
    """By the sender's name and the route back to it, so that no namesake gets the report."""
    origins = {
        id: receipts.origin_in(entry, sender)
        for entry in (receipts.unread(context.exchange, agent) if lost else ())
        for sender, listed in entry["ids"].items()
        for id in listed.split()
    }
    found: dict[tuple[str, Route], list[str]] = {}
    for sender, listed in lost.items():
        for id in listed:
            found.setdefault((sender, Route(destination=origins.get(id, ""))), []).append(id)
    return found


def _report(sender: str, agent: str, lost_ids: list[str], at: datetime) -> Message:
    return Message(
        id=ids.derived_id("lost", sender, agent, *lost_ids),
        to=sender,
        sender=EXPIRY_SENDER,
        subject=f"Never read: {counted(len(lost_ids), 'message')} to {agent}",
        sent_at=at,
        fields={"message_type": "lost", "original_to": agent, "original_ids": " ".join(lost_ids)},
        body=f"Your mail lay unread in a workspace that was removed or cleaned: {', '.join(lost_ids)}.\n"
        f"If it still matters, `mailbox resend --lost {shlex.quote(agent)}` sends it again.\n",
    )


def is_genuine_report(message: Message) -> bool:
    """Nobody signs a report, so it may hold no words but ours, a name and ids."""
    agent, listed = message.fields.get("original_to", ""), message.fields.get("original_ids", "").split()
    if message.sender != EXPIRY_SENDER or not names.is_name(agent) or not all(map(ids.is_id, listed)):
        return False
    made = _report(message.to, agent, listed[:_MOST_IDS], message.sent_at)
    return replace(message, received_at=None, read_at=None, body=message.body.rstrip() + "\n") == made


def resend(mailbox: Mailbox, typed: Sequence[str]) -> list[Resent]:
    """Whoever sent it. One message that cannot go keeps no other back."""
    context = context_of(mailbox)
    records = presence.of_all(context)
    results: list[Resent] = []
    for agent in list(records) if EVERYONE in typed else names.recipients(typed, "agent"):
        for sender, lost_ids in of(context, agent, records.get(agent, Presence()).places).items():
            if sender in OWN_SENDERS:
                results += _make_again(mailbox, sender, agent, lost_ids)
            else:
                places = records.get(sender, Presence()).living_places
                results += _send_copies(mailbox, sender, places, agent, lost_ids)
    presence.warn_of_departed(context, list({one.to: None for one in results if one.outcome == "resent"}))
    return results


def _make_again(mailbox: Mailbox, sender: str, agent: str, lost_ids: list[str]) -> Iterator[Resent]:
    """What AInbox itself has sent is in nobody's `sent/`."""
    context = context_of(mailbox)
    made = {
        one.id: one for one in mailbox._plugins.ask("ainbox_remake", (Message,), context=context, to=agent)
    }
    for id in lost_ids:
        outcome = publish_again(context, made[id]) if id in made else _give_up(context, sender, agent, id)
        yield Resent(id, agent, outcome)


def _send_copies(
    mailbox: Mailbox, sender: str, places: list[Place], agent: str, lost_ids: list[str]
) -> Iterator[Resent]:
    context = context_of(mailbox)
    in_reach = [_opened(mailbox, sender, place) for place in places]
    for id in lost_ids:
        copies = ((one, copy) for one in filter(None, in_reach) for copy in _copies(one, id, agent))
        if found := next(copies, None):
            yield Resent(id, agent, _send_copy(context, *found))
        else:
            yield Resent(id, agent, _give_up(context, sender, agent, id) if all(in_reach) else "elsewhere")


def _opened(mailbox: Mailbox, sender: str, place: Place) -> Context | None:
    """Anyone can name a folder in the exchange, so only one that this user has used counts."""
    context = context_of(mailbox)
    if sender == context.agent and place.is_of(context.identity):
        return context
    with suppress(MailboxError, ValueError):
        if place.is_local and os.path.isdir(place.workspace):
            theirs = trusted_mailbox(
                place.workspace, None, sender, on_warning=context.warn, plugins=mailbox._plugins
            )
            return context_of(theirs) if theirs else None
    return None


def _copies(sender: Context, id: str, agent: str) -> Iterator[Stored]:
    with suppress(MailboxError):
        for header in lookup.candidates(sender, id, (sender.workspace.sent,)):
            is_meant = (header.message.id, header.message.sender, header.message.to) == (
                id,
                sender.agent,
                agent,
            )
            if is_meant and (stored := storage.load(header.place, storage.ignore_damage)):
                yield stored


def _send_copy(context: Context, sender: Context, stored: Stored) -> Outcome:
    message = stored.message
    is_public = message.fields.get("message_type") == "invitation"  # Its text is in the ballot's record.
    if sender.settings.encrypts_now() and encrypt.has_plain_text(message) and not is_public:
        _give_up(context, message.sender, message.to, message.id)
        anew = ["mailbox", "send", "--now", "--as", message.sender, "--draft", stored.place]
        anew += ["--expires-at", "1h"] if is_expired(message) else []
        context.warn(
            f"`cd {shlex.quote(sender.workspace.path)} && {shlex.join(anew)}` sends {message.id} anew."
        )
        return "plain"
    if is_expired(message):
        expiry.publish_notices(context, [stored])
        receipts.note(context.exchange, "expired", [message])
        return "expired"
    return publish_again(context, message)


def _give_up(context: Context, sender: str, agent: str, id: str) -> Outcome:
    """So that `status` no longer offers to send it."""
    receipts.note_given_up(context.exchange, agent, sender, id)
    return "no_copy"
