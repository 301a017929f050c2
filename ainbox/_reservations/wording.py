"""Reservations in words. A pattern and a reason are another agent's, so they are quoted."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from ainbox import Mailbox
from ainbox.plugin import format_time, inert_line, quoted, why_gone

from . import repositories
from .store import Reservation

_MOST_NAMED = 3


def until(reservation: Reservation) -> str:
    return "until that task ends" if reservation.hold else f"until {format_time(reservation.expires_at)}"


def holding(reservation: Reservation) -> str:
    verb = "shares" if reservation.shared else "holds"
    reason = f" for {quoted(reservation.reason, 200)}" if reservation.reason else ""
    what = quoted(reservation.pattern, 200) + reason
    return f"{inert_line(reservation.holder)} {verb} {what} {until(reservation)}"


def several(texts: Sequence[str]) -> str:
    more = [f"and {len(texts) - _MOST_NAMED} more"] if len(texts) > _MOST_NAMED else []
    return "; ".join([*texts[:_MOST_NAMED], *more])


def freeing_command(mailbox: Mailbox, reservation: Reservation) -> str:
    """The holder's checkout may be on another machine, so a clone that is here comes first."""
    if reservation.hold:
        return reservation.hold.command
    tree = repositories.tree_of(mailbox.workspace)
    project = tree.project if tree.key == reservation.repository else reservation.project
    return f"mailbox release --force {shlex.quote(os.path.join(project, reservation.pattern))}"


def way_out(mailbox: Mailbox, reservation: Reservation) -> str:
    if why := why_gone(mailbox, reservation.holder):
        freeing = freeing_command(mailbox, reservation)
        return inert_line(f"{reservation.holder} is gone: {why}. `{freeing}` frees the files.")
    ask = f"Ask with `mailbox ask --to {shlex.quote(reservation.holder)} --subject TEXT --body TEXT`"
    verb, option = ("join", "--shared") if reservation.shared else ("wait", "--wait 90")
    return inert_line(f"{ask}, {verb} with `mailbox reserve PATH {option}`, or work on other files.")


def reserved(taken: list[Reservation]) -> str:
    if taken[0].hold:
        return f"You hold {_patterns(taken)} for {quoted(taken[0].reason, 200)} {until(taken[0])}."
    shared = ", shared," if taken[0].shared else ""
    return f"Reserved {_patterns(taken)}{shared} {until(taken[0])}; your activity extends that."


def released(agent: str, given_up: list[Reservation]) -> str:
    if not given_up:
        return "Nothing to release"
    told = ", ".join(dict.fromkeys(one.holder for one in given_up if one.holder != agent))
    return f"Released {_patterns(given_up)}" + (f", and told {told}" if told else "")


def listing(held: list[Reservation], *, everywhere: bool = False) -> str:
    """A pattern in or around a submodule says which top it starts from."""
    lines = [
        holding(one) + (f" in {quoted(one.project, 200)}" if everywhere or len(one.spellings) > 1 else "")
        for one in held
    ]
    return "\n".join(lines) or "No reservations"


def _patterns(reservations: list[Reservation]) -> str:
    more = f" and {len(reservations) - 10} more" if len(reservations) > 10 else ""
    return ", ".join(quoted(one.pattern, 200) for one in reservations[:10]) + more
