"""Once a day on each machine, the first agent to be active clears the state that serves nobody."""

from __future__ import annotations

import time
from typing import NamedTuple

from ainbox._core.context import Context

from .receipts import KEPT_SECONDS
from .records import entries

COLLECTION = "sweeps"
_DAY = 86400


class Sweep(NamedTuple):
    previous: int
    """When this machine last swept."""
    before: int
    """What is from before this time is old. Two sweeps must agree, so one wrong clock clears nothing."""


def is_today(moment: int) -> bool:
    return moment // _DAY == int(time.time()) // _DAY


def run_if_due(context: Context) -> None:
    exchange, key, now = context.exchange, f"machine {context.identity.machine_id}", int(time.time())
    last = exchange.get(COLLECTION, key)
    swept = [sweep["at"] for sweep in entries([last and last.value], at=int)]
    if any(map(is_today, swept)):
        return
    if exchange.put(COLLECTION, key, {"at": now}, replacing=last, durable=False) and swept:
        sweep = Sweep(swept[0], min(now, *swept) - KEPT_SECONDS)
        context.tell_plugins("ainbox_sweep", sweep=sweep)
        for record in exchange.records(COLLECTION):
            if all(one["at"] < sweep.before for one in entries([record.value], at=int)):
                exchange.delete(COLLECTION, record)
