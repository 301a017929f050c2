"""Reservations in words. A pattern and a reason are another agent's, so they are quoted."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ainbox._core.notices import quoted
from ainbox._core.system import clock
from ainbox._core.system.text import inert_line

from .record import Reservation

_MOST_NAMED = 3


def until(reservation: Reservation) -> str:
    return f"until {clock.format_time(reservation.expires_at)}"


def holding(reservation: Reservation) -> str:
    verb = "shares" if reservation.shared else "holds"
    reason = f" for {quoted(reservation.reason, 200)}" if reservation.reason else ""
    what = quoted(reservation.pattern, 200) + reason
    return f"{inert_line(reservation.holder)} {verb} {what} {until(reservation)}"


def several(texts: Sequence[str]) -> str:
    more = [f"and {len(texts) - _MOST_NAMED} more"] if len(texts) > _MOST_NAMED else []
    return "; ".join([*texts[:_MOST_NAMED], *more])


def way_out(reservation: Reservation) -> str:
    ask = f"Ask with `mailbox ask --to {shlex.quote(reservation.holder)} --subject TEXT --body TEXT`"
    verb, option = ("join", "--shared") if reservation.shared else ("wait", "--wait 90")
    return inert_line(f"{ask}, {verb} with `mailbox reserve PATH {option}`, or work on other files.")
