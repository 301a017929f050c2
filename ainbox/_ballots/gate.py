"""Whether the motions of a scope let work go on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ainbox._core.context import Context
from ainbox._core.errors import Malformed
from ainbox._core.system import caches, clock
from ainbox._core.system.text import clip

from . import index, json_views, legacy, refs, rules, store, wording
from .listing import Listing, reindex, unfinished
from .model import ACCEPTED, MOTION, REJECTED, YES, Ballot, Damage
from .refs import is_whole_hash

_CACHE_KIND = "superseded motions 1"


class Request(NamedTuple):
    """The arguments of `gate`, checked."""

    scope: str
    refs: list[str]
    """The spellings of one ref, if one is required."""
    required: list[str]
    """The agents who must have voted yes."""


def checked_request(context: Context, scope: str, ref: str | None, required: Iterable[str]) -> Request:
    return Request(
        rules.checked_line(scope, "scope"),
        [] if ref is None else refs.resolve(context, ref),
        list(dict.fromkeys(context.agent_named(name, "required agent") for name in required)),
    )


@dataclass(frozen=True, kw_only=True)
class Verdict:
    scope: str
    ref: str | None
    required: list[str]
    open: list[Ballot]
    deciding: list[Ballot]
    """The scope's latest motion and the ref's, where they are finished."""
    rejections: list[Ballot]
    """The rejected motions of the same ref."""
    lacks_ref: bool
    damaged: list[Damage]

    @property
    def refused(self) -> list[Ballot]:
        return [
            motion for motion in self.deciding if motion.status != ACCEPTED or any(self._shortfalls(motion))
        ]

    @property
    def lacks_motion(self) -> bool:
        return self.lacks_ref or bool(self.required and not self.deciding)

    @property
    def passed(self) -> bool:
        return not (self.open or self.refused or self.lacks_motion or self.damaged)

    @property
    def overruled(self) -> list[Ballot]:
        return self.rejections if self.passed else []

    def _shortfalls(self, motion: Ballot) -> Iterator[str]:
        """Why an accepted motion does not satisfy `--require`."""
        in_favour = {vote["voter"] for vote in motion.votes if vote[MOTION.choice_field] == YES}
        yield from (f"lacks the required yes of {name}" for name in self.required if name not in in_favour)
        if self.required and motion.close:
            yield "was forced, which does not count where a yes is required"

    @property
    def is_final(self) -> bool:
        """Whether a wait can end: the gate is open, or its motions are decided against it."""
        return self.passed or (bool(self.refused) and not (self.open or self.lacks_ref))

    def reasons(self) -> Iterator[str]:
        yield from map(str, self.damaged)
        for motion in self.open:
            until = f" until {clock.format_time(motion.deadline)}" if motion.deadline else ""
            voters = ", ".join(motion.remaining_voters)
            yield f"{_named(motion)} is waiting for {voters}{until}: {wording.result(motion)}"
        for motion in self.deciding:
            yield f"{_named(motion)} was {motion.status}. {_how_it_ended(motion)}"
            if motion.status == ACCEPTED:
                yield from (f"Motion {motion.id} {what}" for what in self._shortfalls(motion))
            if motion.is_from_the_future:
                yield f"Motion {motion.id} is dated in the future, so it replaces none; check the clocks"
        for motion in self.overruled:
            yield f"This follows a rejection: {_named(motion)}. {_how_it_ended(motion)}"
        for motion in (*self.open, *self.deciding):
            yield from (f"Motion {motion.id}: {wording.not_counted(what)}" for what in motion.not_counted)
        if self.lacks_ref:
            yield f"Waiting for a motion on the ref {self.ref}: none is on record"
            motions = (*self.open, *self.deciding)
            if not is_whole_hash(self.ref) and any(is_whole_hash(motion.ref) for motion in motions):
                yield f"git knows no commit {self.ref} in this workspace; give --ref the whole hash"
        elif not (self.damaged or self.open or self.deciding):
            needed = f", and it takes a yes from {', '.join(self.required)}" if self.required else ""
            yield f"No blocking motion has this scope{needed}"

    def json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "scope": self.scope,
            "ref": self.ref,
            "required": self.required,
            "follows_rejection": [motion.id for motion in self.overruled],
            "reasons": list(self.reasons()),
            "waiting_for": sorted({name for motion in self.open for name in motion.remaining_voters}),
            "motions": [json_views.definition_json(motion) for motion in (*self.open, *self.deciding)],
            "damaged": [{"path": damage.place, "cause": damage.cause} for damage in self.damaged],
        }


def check_gate(context: Context, asked: Request) -> Verdict:
    found = motions_for_gate(context, asked.scope, asked.refs)
    motions = found.blocking(asked.scope)
    for_ref = [motion for motion in motions if motion.ref in asked.refs]
    latest = {motion.id: motion for motion in (*_latest(motions), *_latest(for_ref))}
    same_ref: Sequence[str | None] = asked.refs or [motion.ref for motion in latest.values()]
    # Motions without a ref may be about different things, so only the previous one is compared.
    earlier = motions[:2] if None in same_ref else motions
    damaged = [damage for (kind, _), damage in found.damaged.items() if kind is MOTION]
    for motion in motions:
        if motion.is_open or motion.id in latest:
            damaged += legacy.damaged(motion, store.mirror_folder(context, MOTION, motion.id))
    return Verdict(
        scope=asked.scope,
        ref=asked.refs[0] if asked.refs else None,
        required=asked.required,
        open=[motion for motion in motions if motion.is_open],
        deciding=[motion for motion in latest.values() if not motion.is_open],
        rejections=[motion for motion in earlier if motion.status == REJECTED and motion.ref in same_ref],
        lacks_ref=bool(asked.refs) and not for_ref,
        damaged=damaged,
    )


def _latest(newest_first: list[Ballot]) -> list[Ballot]:
    """Two candidates if the newest is dated in the future, since it may really be the older one."""
    latest_past = next((motion.order for motion in newest_first if not motion.is_from_the_future), 0)
    return [motion for motion in newest_first if motion.order in (newest_first[0].order, latest_past)]


def _how_it_ended(motion: Ballot) -> str:
    return wording.ending(motion) or wording.result(motion)


def _named(motion: Ballot) -> str:
    ref = f" on {motion.ref}" if motion.ref else ""
    return f"Motion {motion.id} ({clip(motion.topic, 200)}){ref}"


def motions_for_gate(context: Context, scope: str, refs: Sequence[str]) -> Listing:
    """At least the scope's open motions, its last two, those for the refs, and damage that may hide one."""
    found = unfinished(context, [MOTION], lambda ballot: ballot.blocked_scope == scope)
    _add_from_index(context, found, scope, refs)
    known_to_matter = set(found.damaged)
    _add_from_records(context, found, scope, refs)
    motions = found.blocking(scope)
    for kind, key in found.damaged.keys() - known_to_matter:
        if _cannot_decide(key, store.mirror_folder(context, kind, key), scope, refs, motions):
            del found.damaged[kind, key]
    return found


def _add_from_records(context: Context, found: Listing, scope: str, refs: Sequence[str]) -> None:
    """An index may be stale and look sound, so every record is read once.

    This machine then caches which motions cannot decide: those of other scopes, and superseded ones.
    """
    place = [context.exchange.location, scope]
    cache = os.path.join(context.shared_cache(), f"gate-{caches.short_name(repr(place))}")
    keys = set(context.exchange.keys(MOTION.collection))
    cached = caches.load(cache, _CACHE_KIND)
    is_valid = cached and cached["place"] == place and keys.issuperset(cached["successors"])
    # Ids by ref. Those under "" have no ref, or another scope.
    superseded: dict[str, list[str]] = cached["superseded"] if is_valid else {}
    unread = keys.difference(*superseded.values())
    for key in unread:
        found.add(MOTION, key)
    last_refs = [motion.ref for motion in found.blocking(scope)[:2] if motion.ref]
    for ref in {*refs, *last_refs}:
        for key in superseded.get(ref, ()):
            found.add(MOTION, key)

    motions = found.blocking(scope)
    dated = [motion for motion in motions if not motion.is_from_the_future]
    last = dated[: 1 + sum(motion.order == dated[0].order for motion in dated)]
    older = {motion.id: motion.ref for motion in dated[len(last) :] if not motion.is_open}
    older |= {b.id: None for b in found.ballots if b.kind is MOTION and b.blocked_scope != scope}
    if news := unread.intersection(older):
        for key in news:
            superseded.setdefault(older[key] or "", []).append(key)
        successors = [motion.id for motion in last]
        caches.save(cache, _CACHE_KIND, {"place": place, "successors": successors, "superseded": superseded})


def _cannot_decide(
    motion_id: str, folder: legacy.Folder, scope: str, refs: Sequence[str], others: list[Ballot]
) -> bool:
    """Whether the mirror of a damaged record shows a motion of another scope, or one that is replaced."""
    try:
        motion = legacy.read_definition(MOTION, motion_id, folder)
    except Malformed:
        return False
    if motion.blocked_scope != scope:
        return True
    is_whole = "order" in (folder[legacy.DEFINITION].value or {})  # AInbox 0.2 drops that, and the ref.
    rivals = [other for other in others if motion.ref not in refs or other.ref in refs]
    return is_whole and legacy.is_finished(folder) and any(other.order > motion.order for other in rivals)


def _add_from_index(context: Context, found: Listing, scope: str, refs: Sequence[str]) -> None:
    """Only a pointer can tell that a motion has been removed."""
    for ref in (None, *refs):
        pointer = index.latest(context.exchange, scope, ref)
        if pointer is None:
            reindex(context)
            continue
        for key in pointer.ids:
            if not found.add(MOTION, key):
                found.damaged[MOTION, key] = Damage(
                    f"The record of motion {key}", "it is gone, so create a new motion"
                )
            elif context.requires_signed and found.differs_from_index(key, scope, pointer.order):
                found.damaged[MOTION, key] = Damage(
                    f"The record of motion {key}", "it or its index was altered, so create a new motion"
                )
