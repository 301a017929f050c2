"""What sets the three kinds of ballot apart. All else is one model."""

from __future__ import annotations

from typing import NamedTuple

from ainbox._core.errors import InvalidValueError
from ainbox._core.system.text import clip

OPEN = "open"
ACCEPTED = "accepted"
REJECTED = "rejected"
YES, NO = "yes", "no"
DEFAULT_SCOPE = "cluster"


class Kind(NamedTuple):
    name: str
    topic_field: str
    choices_field: str | None
    """None where the choices are yes and no."""
    choice_field: str
    """Of a vote; also the flag that casts it."""
    endings: tuple[str, ...]
    """The statuses that a close may give, its default first."""
    at_deadline: str

    @property
    def collection(self) -> str:
        return f"{self.name}s"

    @property
    def label(self) -> str:
        return self.name.capitalize()


POLL = Kind("poll", "question", "options", "option", ("closed",), "closed")
ELECTION = Kind("election", "role", "candidates", "candidate", ("closed",), "closed")
MOTION = Kind("motion", "title", None, "vote", ("cancelled", ACCEPTED, REJECTED), REJECTED)
KINDS = {kind.name: kind for kind in (POLL, ELECTION, MOTION)}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InvalidValueError(f"{clip(name)!r} is no kind of ballot", f"Give one of {', '.join(KINDS)}.")
    return KINDS[name]
