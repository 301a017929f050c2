"""`Mailbox.ballots`. All that this module defines without a leading `_` is public, and has to stay."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from ainbox._api import Mailbox, context_of
from ainbox._core.errors import InvalidValueError, NotFoundError, typed_errors
from ainbox._core.system.text import clip

from . import actions, gate, model, store, wait
from .model import KINDS, Kind, kind_named

_KindName = Literal["poll", "election", "motion"]


@dataclass(frozen=True, kw_only=True)
class Ballot:
    """A poll, an election or a motion, as it stood when it was read."""

    id: str
    kind: str
    topic: str
    status: str
    created_by: str
    deadline: datetime | None
    participants: list[str]
    remaining_voters: list[str]
    votes: Mapping[str, int]
    """The count for each choice."""


@dataclass(frozen=True, kw_only=True)
class Gate:
    """Whether the motions of a scope let work go on. It is true only if they do."""

    passed: bool
    reasons: list[str]
    waiting_for: list[str]

    def __bool__(self) -> bool:
        return self.passed


class Ballots:
    """Polls, elections and motions. Get this from `Mailbox.ballots`."""

    def __init__(self, _mailbox: Mailbox) -> None:
        self._context = context_of(_mailbox)
        self._audience = _mailbox._audience

    @typed_errors()
    def create(
        self,
        kind: _KindName,
        topic: str,
        *,
        choices: Iterable[str] = (),
        participants: str | Iterable[str] = (),
        description: str = "",
        deadline: str | datetime | timedelta | None = None,
        scope: str | None = None,
        ref: str | None = None,
        quorum: int | None = None,
        required_yes: int | None = None,
        advisory: bool = False,
    ) -> Ballot:
        """Open a ballot, and invite its participants. The arguments from `scope` on are for motions."""
        created = actions.create(
            self._context,
            kind_named(kind),
            topic,
            audience_of=self._audience,
            choices=_several(choices),
            participants=_several(participants),
            description=description,
            deadline=deadline,
            scope=scope,
            ref=ref,
            quorum=quorum,
            required_yes=required_yes,
            advisory=advisory,
        )
        return _public(created)

    @typed_errors()
    def get(self, id: str) -> Ballot:
        """`id` is the whole id, or the correlation id of the ballot's mail."""
        return _public(actions.show(self._context, self._kind_of(id), id))

    @typed_errors()
    def list(self, kind: _KindName | None = None, *, status: str = "all") -> builtins.list[Ballot]:
        """Newest first."""
        kinds = [*KINDS.values()] if kind is None else [kind_named(kind)]
        return [_public(ballot) for ballot in actions.matching(self._context, kinds, status)]

    @typed_errors()
    def vote(self, id: str, choice: str, *, reason: str = "") -> Ballot:
        """Cast or change a vote: an option, a candidate, or `yes` or `no`."""
        return _public(actions.vote(self._context, self._kind_of(id), id, choice, reason))

    @typed_errors()
    def close(self, id: str, *, status: str | None = None, reason: str = "") -> Ballot:
        """End a ballot for good. A motion is cancelled, unless `status` is `accepted` or `rejected`."""
        return _public(actions.close(self._context, self._kind_of(id), id, status, reason))

    @typed_errors()
    def wait(self, id: str, *, timeout: float | None = None) -> Ballot:
        """Wait until the ballot has ended, or every participant has voted."""
        return _public(wait.for_ballot(self._context, self._kind_of(id), id, timeout, None))

    @typed_errors()
    def gate(
        self, scope: str, *, ref: str | None = None, require: str | Iterable[str] = (), timeout: float = 0
    ) -> Gate:
        """Check a gate, after waiting up to `timeout` for a decision. A shut gate raises nothing."""
        request = gate.checked_request(self._context, scope, ref, _several(require))
        verdict = wait.for_gate(self._context, request, timeout).json()
        return Gate(passed=verdict["passed"], reasons=verdict["reasons"], waiting_for=verdict["waiting_for"])

    def _kind_of(self, id: str) -> Kind:
        if not id.strip():
            raise InvalidValueError("The id is empty", "Give the id of a ballot.")
        for kind in KINDS.values():
            if store.load(self._context, kind, id.strip().removeprefix(f"{kind.name}:")):
                return kind
        raise NotFoundError(f"There is no ballot {clip(id)!r}", "Give the whole id.")


def _several(values: str | Iterable[str]) -> Iterable[str]:
    return [values] if isinstance(values, str) else values


def _public(ballot: model.Ballot) -> Ballot:
    return Ballot(
        id=ballot.id,
        kind=ballot.kind.name,
        topic=ballot.topic,
        status=ballot.status,
        created_by=ballot.creator,
        deadline=ballot.deadline,
        participants=ballot.participants,
        remaining_voters=ballot.remaining_voters,
        votes=ballot.counts,
    )
