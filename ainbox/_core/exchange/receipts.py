"""Receipts: a log for each agent of the steps that mail has taken, with ids and times and no text.

What a recipient does is in its log, and the rest in the sender's. A batch is one entry. The newest entries
are one small record, which is set aside under a number when it is full, so a write costs the same however
much mail there has been.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from ainbox._core.message.model import Message
from ainbox._core.system import clock, machine

from . import questions
from .interface import Exchange
from .records import Value, amend, entries, value_of

KEPT_SECONDS = questions.KEPT_SECONDS
_NEWEST, _OLDER, _SWEEPS = "receipts", "receipts-older", "sweeps"
_IN_SENDERS_LOG = ("sent", "expired")
_PAGE_ENTRIES = 40
_PAGE_CHARACTERS = 8000
_DAY = 86400


def note(exchange: Exchange, step: str, messages: Sequence[Message], workspace: str = "") -> None:
    """`workspace` is where the messages went, for the step `received`."""
    questions.note(exchange, step, messages)
    if step != "queued":
        _log(exchange, step, messages, workspace)


def _log(exchange: Exchange, step: str, messages: Sequence[Message], workspace: str) -> None:
    logs: dict[str, dict[str, list[str]]] = {}
    for message in messages:
        owner, other = (
            (message.sender, message.to) if step in _IN_SENDERS_LOG else (message.to, message.sender)
        )
        logs.setdefault(owner, {}).setdefault(other, []).append(message.id)
    entry = {"step": step, "at": int(time.time())}
    if step == "received":
        entry |= {"host": machine.host_name(), "workspace": workspace}
    for owner, ids in logs.items():
        _append(exchange, owner, {**entry, "ids": {name: " ".join(ids[name]) for name in ids}})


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


def _append(exchange: Exchange, agent: str, entry: Value) -> None:
    is_new_page = False

    def with_entry(page: Value) -> Value:
        nonlocal is_new_page
        number, earlier = _page_number(page), _entries(page)
        if _is_full(earlier):
            # A process that races with us stores the same page.
            exchange.put(_OLDER, f"{number} {agent}", page, replacing=None, durable=False)
            number, earlier = number + 1, []
        is_new_page = not earlier
        return {"schema": 1, **page, "page": number, "entries": [*earlier, entry]}

    amend(exchange, _NEWEST, agent, with_entry)
    if is_new_page:
        _sweep_daily(exchange)


def _is_full(page: list[Value]) -> bool:
    return bool(page) and (
        len(page) >= _PAGE_ENTRIES
        or clock.age(page[0]["at"]) > _DAY
        or sum(len(ids) for entry in page for ids in entry["ids"].values()) > _PAGE_CHARACTERS
    )


def _sweep_daily(exchange: Exchange) -> None:
    """Deletes the old receipts of all agents, since an agent may never come back to delete its own."""
    now = int(time.time())
    last = exchange.get(_SWEEPS, _NEWEST)
    swept = [sweep["at"] for sweep in entries([last and last.value], at=int)]
    if any(abs(now - at) < _DAY for at in swept):
        return
    if exchange.put(_SWEEPS, _NEWEST, {"at": now}, replacing=last, durable=False) and swept:
        # Two sweeps must agree on what is old, so that one clock that is far ahead deletes nothing.
        before = min(now, *swept) - KEPT_SECONDS
        for collection in (_OLDER, _NEWEST):
            for record in exchange.records(collection):
                if all(entry["at"] < before for entry in _entries(record.value)):
                    exchange.delete(collection, record)
        questions.clear_old(exchange, before)
