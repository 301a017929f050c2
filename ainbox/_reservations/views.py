"""The results of the commands and the tool, as text."""

from __future__ import annotations

from ainbox._core.notices import quoted

from . import wording
from .record import Reservation


def reserved(taken: list[Reservation]) -> str:
    shared = ", shared," if taken[0].shared else ""
    return f"Reserved {_patterns(taken)}{shared} {wording.until(taken[0])}; your activity extends that."


def released(agent: str, given_up: list[Reservation]) -> str:
    told = ", ".join(dict.fromkeys(one.holder for one in given_up if one.holder != agent))
    if not given_up:
        return "Nothing to release"
    return f"Released {_patterns(given_up)}" + (f", and told {told}" if told else "")


def listing(held: list[Reservation], *, everywhere: bool = False) -> str:
    """A pattern in or around a submodule says which top it starts from."""
    lines = [
        wording.holding(one)
        + (f" in {quoted(one.project, 200)}" if everywhere or len(one.spellings) > 1 else "")
        for one in held
    ]
    return "\n".join(lines) or "No reservations"


def _patterns(reservations: list[Reservation]) -> str:
    more = f" and {len(reservations) - 10} more" if len(reservations) > 10 else ""
    return ", ".join(quoted(one.pattern, 200) for one in reservations[:10]) + more
