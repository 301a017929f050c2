"""The daily sweep: noting which workspaces are gone, and later forgetting them. It deletes no mail."""

from __future__ import annotations

import time

from ainbox._core.config import trust
from ainbox._core.config.kept import clear_old_mail
from ainbox._core.context import Context
from ainbox._core.exchange import forgotten, presence, questions, receipts
from ainbox._core.exchange.liveness import Place, Presence
from ainbox._core.exchange.sweeps import Sweep
from ainbox._core.system import caches

from . import lost


def run(context: Context, sweep: Sweep) -> None:
    records = presence.of_all(context)
    for agent in records:
        with context.ignoring_errors():
            _sweep_agent(context, sweep, agent, records)
    records = presence.of_all(context)
    receipts.clear_old(
        context.exchange,
        sweep.before,
        with_unread={agent for agent, found in records.items() if any(map(_may_hold_unread, found.places))},
        spared={agent for agent, found in records.items() if found.why_left},
    )
    forgotten.free_names(context.exchange, unless=context.exchange.backlogs())
    questions.clear_old(context.exchange, sweep.before)
    caches.clear_old(sweep.before)
    clear_old_mail()


def _may_hold_unread(place: Place) -> bool:
    return bool(place.unread is None or place.backlog.size or place.emptied)


def _sweep_agent(context: Context, sweep: Sweep, agent: str, records: dict[str, Presence]) -> None:
    found = records[agent]
    living, kept = found.living_places, []
    for place in found.places:
        noted = place.noted_departure
        if place in living:
            if place.is_local and (place.emptied or 0) >= sweep.previous:
                lost.tell_senders(context, agent, place, records)
            is_settled = (place.emptied or 0) < sweep.before
            kept.append(place._replace(left=None, emptied=None if is_settled else place.emptied))
        elif noted is None:
            lost.tell_senders(context, agent, place, records)
            kept.append(
                place._replace(left={"why": place.why_gone, "at": int(time.time()), "seen": place.seen})
            )
        # A namesake would take the mail that waits for this one, if it were forgotten first.
        elif noted["at"] >= sweep.before or (living and agent in context.exchange.backlogs()):
            kept.append(place)
        elif place.is_local and place.is_removed:
            trust.forget(place.workspace, place.workspace_id)
    is_changed = tuple(kept) != found.places and presence.replace_places(context, agent, found, kept)
    if is_changed and not kept:
        _forget(context, agent, found)


def _forget(context: Context, agent: str, found: Presence) -> None:
    if agent in context.exchange.backlogs():
        forgotten.keep_name(context.exchange, agent, found.places)
    else:
        context.exchange.forget_recipient(agent)
    context.tell_plugins("ainbox_forget", agent=agent)
