"""What `mailbox keys` does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, Malformed
from ainbox._core.exchange import presence, receipts
from ainbox._core.exchange.interface import Record
from ainbox._core.exchange.records import Value, remove, update, value_of
from ainbox._core.mail import decrypt, set_aside, sync
from ainbox._core.mail.protection import UNSIGNED
from ainbox._core.message import storage
from ainbox._core.message.model import Message

from . import cards, primitives, private_keys
from .cards import Card
from .pins import Pins


class Entry(NamedTuple):
    name: str
    state: Literal["own", "unpublished", "pinned", "new", "changed", "damaged"]
    card: Card | None
    """The pinned card, or the published one if none is pinned."""
    published: Card | None


class SetAside(NamedTuple):
    path: str
    sender: str | None
    cause: str


def init(context: Context) -> Card:
    """Make keys if there are none, and publish the card. Repeat it to publish in another exchange."""
    primitives.libraries()
    presence.announce(context)
    with private_keys.locked(context):
        if not context.has_keys:
            if context.exchange.get(cards.COLLECTION, context.agent):
                raise _name_taken_error(context)
            private_keys.create(context)
        return _publish(context, replacing_any=False)


def rotate(context: Context, *, revoke: bool) -> Card:
    primitives.libraries()
    context.exchange.check_writable()
    with private_keys.locked(context):
        if context.has_keys:
            private_keys.rotate(context, revoke=revoke)
        else:
            private_keys.create(context)
        return _publish(context, replacing_any=True)


def publish_again(context: Context) -> None:
    primitives.libraries()
    with private_keys.locked(context):
        _publish(context, replacing_any=False)


def _publish(context: Context, *, replacing_any: bool) -> Card:
    card = private_keys.load(context).card

    def own_card(record: Record | None) -> Value:
        is_ours = value_of(record).get("signing_key") in (card.signing_key, *card.former)
        if record and not (is_ours or replacing_any):
            raise _name_taken_error(context)
        return card.stored

    update(context.exchange, cards.COLLECTION, context.agent, own_card)
    return card


def _name_taken_error(context: Context) -> ConflictError:
    return ConflictError(
        f"The exchange has another key for {context.agent!r}",
        f"If it is yours, copy its folder from the other machine to {context.keys_folder}. "
        "Otherwise `mailbox keys rotate` replaces it.",
    )


def withdraw_if_unused(context: Context, agent: str) -> None:
    """Takes a card out of the exchange if it verifies nothing. Private keys and pins always stay."""
    has_sent = any(entry["step"] == "sent" for entry in receipts.log_of(context.exchange, agent))
    if private_keys.has_never_signed(agent) and not has_sent:  # A sandbox may have kept it from noting that.
        remove(context.exchange, cards.COLLECTION, agent)


def trust(context: Context, name: str, fingerprint: str | None) -> tuple[Card, int]:
    """Also returns how many messages that were set aside have come back."""
    primitives.libraries()
    return Pins(context).trust(context.agent_named(name), fingerprint), restore(context)


def restore(context: Context) -> int:
    """Move mail that was set aside to the inbox, if it now verifies."""
    restored = 0
    for path in set_aside.paths(context):
        stored = storage.load(path, context.report_damage)
        if stored and _passes(context, stored.message):
            restored += sync.take_in(context, stored)
    return restored


def _passes(context: Context, message: Message) -> bool:
    verdict = decrypt.verdict_on(context, message)
    return verdict.status == "verified" or (verdict == UNSIGNED and context.is_vouched_for(message))


def entries(context: Context) -> list[Entry]:
    """Every known agent's key and its state. It pins nothing."""
    primitives.libraries()
    pins = Pins(context)
    everyone = pins.names() | ({context.agent} if context.has_keys else set())
    return [
        _entry(context, pins, name)
        for name in sorted(everyone, key=lambda name: (name != context.agent, name))
    ]


def _entry(context: Context, pins: Pins, name: str) -> Entry:
    published, is_published_intact = _unless_damaged(pins.published, name)
    if name == context.agent and context.has_keys:
        own = private_keys.load(context).card
        return Entry(name, "own" if published == own else "unpublished", own, published)
    pinned, is_pin_intact = _unless_damaged(pins.pinned, name)
    if not (is_published_intact and is_pin_intact):
        return Entry(name, "damaged", pinned, published)
    if pinned is None:
        return Entry(name, "new", published, published)
    has_changed = published and published.fingerprint != pinned.fingerprint
    return Entry(name, "changed" if has_changed else "pinned", pinned, published)


def _unless_damaged(read: Callable[[str], Card | None], name: str) -> tuple[Card | None, bool]:
    try:
        return read(name), True
    except Malformed:
        return None, False


def refused_mail(context: Context) -> list[SetAside]:
    found = []
    for path in set_aside.paths(context):
        if stored := storage.load(path, storage.ignore_damage):
            cause = decrypt.verdict_on(context, stored.message).cause
            found.append(
                SetAside(path, stored.message.sender, cause or "`mailbox keys trust` now brings it back")
            )
        else:
            found.append(SetAside(path, None, "it cannot be read"))
    return found
