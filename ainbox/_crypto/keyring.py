"""What `mailbox keys` does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from ainbox._core import presence
from ainbox._core.context import Session
from ainbox._core.errors import ConflictError, Malformed
from ainbox._core.mail import decrypt, set_aside, sync
from ainbox._core.message import names, storage
from ainbox._core.message.model import Message
from ainbox._core.protection import UNSIGNED

from . import cards, own_keys, primitives
from .cards import Card
from .pins import Pins


class Entry(NamedTuple):
    name: str
    state: Literal["own", "unpublished", "pinned", "new", "changed", "damaged"]
    card: Card | None
    """The one in force; or the published one, where none is pinned."""
    published: Card | None


class SetAside(NamedTuple):
    path: str
    sender: str | None
    cause: str


def init(session: Session) -> Card:
    """Safe to repeat, which also publishes the card in a further exchange."""
    primitives.libraries()
    presence.announce(session)
    with own_keys.exclusive(session):
        if not session.has_keys:
            if session.exchange.get(cards.COLLECTION, session.agent):
                raise _taken(session)
            own_keys.create(session)
        return _publish(session, replacing_any=False)


def rotate(session: Session, *, revoke: bool) -> Card:
    primitives.libraries()
    session.exchange.check_writable()
    with own_keys.exclusive(session):
        if session.has_keys:
            own_keys.rotate(session, revoke=revoke)
        else:
            own_keys.create(session)
        return _publish(session, replacing_any=True)


def _publish(session: Session, *, replacing_any: bool) -> Card:
    card = own_keys.load(session).card
    while True:
        record = session.exchange.get(cards.COLLECTION, session.agent)
        if record and record.value == card.stored:
            return card
        if record and not replacing_any:
            signing_key = (record.value or {}).get("signing_key")
            if signing_key not in (card.signing_key, *card.former):
                raise _taken(session)
        if session.exchange.put(cards.COLLECTION, session.agent, card.stored, replacing=record):
            return card


def _taken(session: Session) -> ConflictError:
    return ConflictError(
        f"The exchange has another key for {session.agent!r}",
        f"If it is yours, copy its folder from the other machine to {session.keys_folder}. "
        "Otherwise `mailbox keys rotate` replaces it.",
    )


def trust(session: Session, name: str, fingerprint: str | None) -> tuple[Card, int]:
    """Also returns how many messages that were set aside have come back."""
    primitives.libraries()
    return Pins(session).trust(names.checked_name(name), fingerprint), restore(session)


def restore(session: Session) -> int:
    """Move what would no longer be set aside to the inbox."""
    restored = 0
    for path in set_aside.paths(session):
        stored = storage.load(path, session.report_damage)
        if stored and _passes(session, stored.message):
            restored += sync.take_in(session, stored)
    return restored


def _passes(session: Session, message: Message) -> bool:
    verdict = decrypt.verdict_on(session, message)
    return verdict.status == "verified" or (verdict == UNSIGNED and session.is_vouched_for(message))


def entries(session: Session) -> list[Entry]:
    """Looking pins nothing."""
    primitives.libraries()
    pins = Pins(session)
    everyone = pins.names() | ({session.agent} if session.has_keys else set())
    return [
        _entry(session, pins, name)
        for name in sorted(everyone, key=lambda name: (name != session.agent, name))
    ]


def _entry(session: Session, pins: Pins, name: str) -> Entry:
    published, is_published_sound = _if_sound(pins.published, name)
    if name == session.agent and session.has_keys:
        own = own_keys.load(session).card
        return Entry(name, "own" if published == own else "unpublished", own, published)
    pinned, is_pin_sound = _if_sound(pins.pinned, name)
    if not (is_published_sound and is_pin_sound):
        return Entry(name, "damaged", pinned, published)
    if pinned is None:
        return Entry(name, "new", published, published)
    has_changed = published and published.fingerprint != pinned.fingerprint
    return Entry(name, "changed" if has_changed else "pinned", pinned, published)


def _if_sound(read: Callable[[str], Card | None], name: str) -> tuple[Card | None, bool]:
    try:
        return read(name), True
    except Malformed:
        return None, False


def refused_mail(session: Session) -> list[SetAside]:
    found = []
    for path in set_aside.paths(session):
        if stored := storage.load(path, storage.ignore_damage):
            cause = decrypt.verdict_on(session, stored.message).cause
            found.append(
                SetAside(path, stored.message.sender, cause or "`mailbox keys trust` now brings it back")
            )
        else:
            found.append(SetAside(path, None, "it cannot be read"))
    return found
