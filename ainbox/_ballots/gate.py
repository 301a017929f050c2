"""Whether the motions of a scope let work go on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._core import clock
from .._core.session import Session
from .._core.text import clip
from . import legacy, reports, store, survey, wording
from .kinds import ACCEPTED, MOTION
from .model import Ballot, Damage
from .refs import is_whole_hash


@dataclass(frozen=True, kw_only=True)
class Verdict:
    scope: str
    ref: str | None
    open: list[Ballot]
    deciding: list[Ballot]
    """The scope's latest motion and the ref's, where they are finished."""
    lacks_ref: bool
    damaged: list[Damage]

    @property
    def refused(self) -> list[Ballot]:
        return [motion for motion in self.deciding if motion.status != ACCEPTED]

    @property
    def passed(self) -> bool:
        return not (self.open or self.refused or self.lacks_ref or self.damaged)

    @property
    def is_final(self) -> bool:
        """Whether all that there was to wait for has come."""
        return self.passed or (bool(self.refused) and not (self.open or self.lacks_ref))

    def reasons(self) -> Iterator[str]:
        for damage in self.damaged:
            yield f"{damage.place} is damaged: {damage.cause}"
        for motion in self.open:
            until = f" until {clock.format_time(motion.deadline)}" if motion.deadline else ""
            voters = ", ".join(motion.remaining_voters)
            yield f"{_named(motion)} is waiting for {voters}{until}: {wording.result(motion)}"
        for motion in self.deciding:
            yield f"{_named(motion)} was {motion.status}. {wording.ending(motion) or wording.result(motion)}"
        for motion in (*self.open, *self.deciding):
            yield from (f"Motion {motion.id}: {wording.not_counted(what)}" for what in motion.not_counted)
        if self.lacks_ref:
            yield f"Waiting for a motion on the ref {self.ref}: none is on record"
            motions = (*self.open, *self.deciding)
            if not is_whole_hash(self.ref) and any(is_whole_hash(motion.ref) for motion in motions):
                yield f"git knows no commit {self.ref} in this workspace; give --ref the whole hash"
        elif not (self.damaged or self.open or self.deciding):
            yield "No blocking motion has this scope"

    def json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "scope": self.scope,
            "ref": self.ref,
            "reasons": list(self.reasons()),
            "waiting_for": sorted({name for motion in self.open for name in motion.remaining_voters}),
            "motions": [reports.definition_json(motion) for motion in (*self.open, *self.deciding)],
            "damaged": [{"path": damage.place, "cause": damage.cause} for damage in self.damaged],
        }


def judge(session: Session, scope: str, refs: Sequence[str]) -> Verdict:
    """`refs` are the spellings of one ref, if one is required."""
    found = survey.for_gate(session, scope, refs)
    motions = [ballot for ballot in found.ballots if ballot.blocked_scope == scope]
    for_ref = [motion for motion in motions if motion.ref in refs]
    latest = {motion.id: motion for motion in (*_latest(motions), *_latest(for_ref))}
    damaged = [damage for (kind, _), damage in found.damaged.items() if kind is MOTION]
    for motion in motions:
        if motion.is_open or motion.id in latest:
            damaged += legacy.damaged(motion, store.folder_of(session, MOTION, motion.id))
    return Verdict(
        scope=scope,
        ref=refs[0] if refs else None,
        open=[motion for motion in motions if motion.is_open],
        deciding=[motion for motion in latest.values() if not motion.is_open],
        lacks_ref=bool(refs) and not for_ref,
        damaged=damaged,
    )


def _latest(newest_first: list[Ballot]) -> list[Ballot]:
    return [motion for motion in newest_first if motion.order == newest_first[0].order]


def _named(motion: Ballot) -> str:
    ref = f" on {motion.ref}" if motion.ref else ""
    return f"Motion {motion.id} ({clip(motion.topic, 200)}){ref}"
