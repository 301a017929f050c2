"""Receipts: a log for each agent of the steps that mail has taken, with ids and times and no text.

What a recipient does is in its log, and the rest in the sender's. A batch is one entry. The newest entries
are one small record, which is set aside under a number when it is full, so a write costs the same however
much mail there has been.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from ainbox._core.config.identity import Identity
from ainbox._core.message.format import address_in
from ainbox._core.message.model import Message
from ainbox._core.system import clock, machine

from . import questions
from .interface import Exchange
from .records import Value, amend, entries, value_of

KEPT_SECONDS = questions.KEPT_SECONDS
_NEWEST, _OLDER, _UNREAD = "receipts", "receipts-older", "receipts-unread"
_IN_SENDERS_LOG = ("sent", "expired")
_PAGE_ENTRIES = 40
_PAGE_CHARACTERS = 8000
_DAY = 86400


def note(exchange: Exchange, step: str, messages: Sequence[Message], puller: Identity | None = None) -> None:
    """`puller` is where the messages went, for the step `received`."""
    questions.note(exchange, step, messages)
    if step != "queued":
        _log(exchange, step, messages, puller)


def _log(exchange: Exchange, step: str, messages: Sequence[Message], puller: Identity | None) -> None:
    logs: dict[tuple[str, int], dict[str, list[Message]]] = {}
    origins: dict[str, list[str]] = {}
    for message in messages:
        owner, other = (
            (message.sender, message.to) if step in _IN_SENDERS_LOG else (message.to, message.sender)
        )
        # An entry has one origin for each sender, so a namesake's mail goes into a second.
        known, origin = origins.setdefault(other, []), message._route.origin if step == "received" else ""
        known += [] if origin in known else [origin]
        logs.setdefault((owner, known.index(origin)), {}).setdefault(other, []).append(message)
    entry = {"step": step, "at": int(time.time())}
    if step == "received" and puller:
        entry |= {
            "host": machine.host_name(),
            "workspace": puller.workspace,
            "workspace_id": puller.workspace_id,
        }
    for (owner, number), mail in logs.items():
        ids = {name: " ".join(message.id for message in mail[name]) for name in mail}
        stated = {name: origins[name][number] for name in mail if origins[name][number]}
        append(exchange, owner, {**entry, "ids": ids, **({"origins": stated} if stated else {})})


def note_given_up(exchange: Exchange, agent: str, sender: str, message_id: str) -> None:
    """For lost mail that cannot be sent again."""
    append(exchange, agent, {"step": "given up", "at": int(time.time()), "ids": {sender: message_id}})


def unread(exchange: Exchange, agent: str) -> Iterator[Value]:
    """The `received` entries, newest first, with only the ids of which nothing has been heard since."""
    settled: set[str] = set()
    for entry in [*log_of(exchange, agent), *_entries(value_of(exchange.get(_UNREAD, agent)))]:
        if entry["step"] not in _IN_SENDERS_LOG:
            left = {
                sender: " ".join(unsettled)
                for sender, listed in entry["ids"].items()
                if (unsettled := [id for id in listed.split() if id not in settled])
            }
            settled.update(id for listed in left.values() for id in listed.split())
            if left and entry["step"] == "received":
                yield {**entry, "ids": left}


def origin_in(entry: Value, sender: str) -> str:
    """The address at which `sender` wrote the mail of a `received` entry. Empty if that is not known."""
    origins = entry.get("origins")
    return address_in(origins.get(sender)) if isinstance(origins, dict) else ""


def log_of(exchange: Exchange, agent: str, since: float = 0) -> Iterator[Value]:
    """Newest first, back to `since` at least. `ids` maps the agent at the other end to ids and spaces."""
    record = exchange.get(_NEWEST, agent)
    number = _page_number(value_of(record))
    while record and (page := _entries(record.value)):
        yield from reversed(page)
        if page[0]["at"] < since:
            return
        number -= 1
        record = exchange.get(_OLDER, f"{number} {agent}")


def _entries(page: Value | None) -> list[Value]:
    listed = entries(page and page.get("entries"), step=str, at=int, ids=dict)
    return [entry for entry in listed if all(isinstance(ids, str) for ids in entry["ids"].values())]


def _page_number(page: Value) -> int:
    """A new log is numbered by the time, so that it overwrites no page of a deleted one."""
    number = page.get("page")
    return number if isinstance(number, int) else time.time_ns() // 1_000_000


def append(exchange: Exchange, agent: str, entry: Value) -> None:
    def with_entry(page: Value) -> Value:
        number, earlier = _page_number(page), _entries(page)
        if _is_full(earlier):
            # A process that races with us stores the same page.
            exchange.put(_OLDER, f"{number} {agent}", page, replacing=None, durable=False)
            number, earlier = number + 1, []
        return {"schema": 1, **page, "page": number, "entries": [*earlier, entry]}

    amend(exchange, _NEWEST, agent, with_entry)


def _is_full(page: list[Value]) -> bool:
    return bool(page) and (
        len(page) >= _PAGE_ENTRIES
        or clock.age(page[0]["at"]) > _DAY
        or sum(len(ids) for entry in page for ids in entry["ids"].values()) > _PAGE_CHARACTERS
    )


def clear_old(exchange: Exchange, before: int, *, with_unread: set[str], spared: set[str]) -> None:
    """For all agents but the `spared`, since one may never come back to clear its own.

    Which old mail is still unread is kept, in one record an agent, in case its workspace is removed.
    """
    for agent in {*with_unread, *exchange.keys(_UNREAD)} - spared:
        old = [one for one in unread(exchange, agent) if one["at"] < before] if agent in with_unread else []
        _keep_unread(exchange, agent, old)
    for collection in (_OLDER, _NEWEST):
        for record in exchange.records(collection):
            agent = record.key.partition(" ")[2] if collection == _OLDER else record.key
            if agent not in spared and all(entry["at"] < before for entry in _entries(record.value)):
                exchange.delete(collection, record)


def _keep_unread(exchange: Exchange, agent: str, received: list[Value]) -> None:
    by_place: dict[str, Value] = {}
    for entry in reversed(received):
        place = repr([entry.get(key) for key in ("host", "workspace", "workspace_id", "origins")])
        merged = by_place.setdefault(place, {**entry, "ids": {}})["ids"]
        for sender, listed in entry["ids"].items():
            merged[sender] = f"{merged.get(sender, '')} {listed}".lstrip()
    kept = {"schema": 1, "entries": list(by_place.values())} if by_place else {}
    amend(exchange, _UNREAD, agent, lambda _: kept)
