"""A ballot as a value: its kind, the acts that agents made, and the outcome that follows from them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.format import address_in
from ainbox._core.message.model import Route
from ainbox._core.system import clock
from ainbox._core.system.text import clip

OPEN = "open"
ACCEPTED = "accepted"
REJECTED = "rejected"
YES, NO = "yes", "no"
DEFAULT_SCOPE = "cluster"
MICROSECONDS = 1_000_000
Act = dict[str, Any]
"""A definition, a vote or a close, exactly as its maker stored it."""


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


class Damage(NamedTuple):
    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place} is damaged: {self.cause}"


@dataclass(frozen=True, kw_only=True)
class Ballot:
    kind: Kind
    definition: Act
    votes: tuple[Act, ...] = ()
    """One for each voter."""
    close: Act | None = None
    outcome: dict[str, Any] | None = None
    """`status`, `cause` (votes, deadline or close) and `at`."""
    taken_in: dict[str, str] = field(default_factory=dict)
    """The version of each vote file of AInbox 0.2 that has been counted."""
    unknown: dict[str, Any] = field(default_factory=dict)
    not_counted: tuple[str, ...] = field(default=(), compare=False)
    """What `require_signed` has left out of this view, and why. Never stored."""

    @property
    def id(self) -> str:
        return str(self.definition["id"])

    @property
    def address(self) -> str:
        return address_of(self.kind, self.id)

    @property
    def topic(self) -> str:
        return str(self.definition[self.kind.topic_field])

    @property
    def creator(self) -> str:
        return str(self.definition["created_by"])

    @property
    def route(self) -> Route:
        """A participant is the agent that mail from the creator would reach."""
        return Route(address_in(self.definition.get("origin")))

    @property
    def created_at(self) -> datetime:
        return clock.parse_time(self.definition["created_at"])

    @property
    def order(self) -> int:
        """Greater for a later ballot, within a second too."""
        return int(self.definition["order"])

    @property
    def deadline(self) -> datetime | None:
        written = self.definition.get("deadline")
        return clock.parse_time(written) if written else None

    @property
    def participants(self) -> list[str]:
        return list(self.definition["participants"])

    @property
    def choices(self) -> list[str]:
        return list(self.definition[self.kind.choices_field]) if self.kind.choices_field else [YES, NO]

    @property
    def ref(self) -> str | None:
        return self.definition.get("ref")

    @property
    def blocked_scope(self) -> str | None:
        """None unless this is a blocking motion."""
        return self.definition["scope"] if self.kind is MOTION and self.definition["blocking"] else None

    @property
    def status(self) -> str:
        return str(self.outcome["status"]) if self.outcome else OPEN

    @property
    def is_from_the_future(self) -> bool:
        return math.isinf(clock.age(self.created_at.timestamp()))

    @property
    def is_open(self) -> bool:
        return self.outcome is None

    @property
    def voters(self) -> list[str]:
        return sorted(vote["voter"] for vote in self.votes)

    @property
    def remaining_voters(self) -> list[str]:
        """The participants who have not voted, except a sole candidate, who cannot."""
        sole_candidate = self.choices if self.kind is ELECTION and len(self.choices) == 1 else []
        excused = {*self.voters, *sole_candidate}
        return [name for name in self.participants if name not in excused]

    @property
    def all_have_voted(self) -> bool:
        return bool(self.participants) and not self.remaining_voters

    @property
    def was_forced(self) -> bool:
        """Closing is the ordinary end of a poll or an election in which all have voted."""
        return self.close is not None and (self.kind is MOTION or not self.all_have_voted)

    @property
    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(self.choices, 0)
        for vote in self.votes:
            counts[vote[self.kind.choice_field]] += 1
        return counts

    @property
    def leaders(self) -> list[str]:
        """The choices with the most votes; none if nobody has voted."""
        counts = self.counts
        most = max(counts.values(), default=0)
        return [choice for choice, count in counts.items() if count == most > 0]

    def choices_for(self, voter: str) -> list[str]:
        return [choice for choice in self.choices if not (self.kind is ELECTION and choice == voter)]


def address_of(kind: Kind, ballot_id: str) -> str:
    return f"{kind.name}:{ballot_id}"
