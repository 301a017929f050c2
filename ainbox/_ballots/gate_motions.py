"""Finding the motions that a gate goes by.

An index may be stale and look sound, so every record is read once. This machine then remembers which
motions cannot decide: those of other scopes, and those that later ones have superseded.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from ainbox._core.context import Context
from ainbox._core.errors import Malformed
from ainbox._core.system import caches

from . import index, legacy, store
from .kinds import MOTION
from .model import Ballot, Damage
from .survey import Survey, reindex, unfinished

_CACHE_KIND = "superseded motions 1"


def for_gate(context: Context, scope: str, refs: Sequence[str]) -> Survey:
    """At least the scope's open motions, its last two, those for the refs, and damage that may hide one."""
    survey = unfinished(context, [MOTION], lambda ballot: ballot.blocked_scope == scope)
    _add_pointed_at(context, survey, scope, refs)
    known_to_matter = set(survey.damaged)
    _add_from_records(context, survey, scope, refs)
    motions = _of_scope(survey, scope)
    for kind, key in survey.damaged.keys() - known_to_matter:
        if _cannot_decide(key, store.folder_of(context, kind, key), scope, refs, motions):
            del survey.damaged[kind, key]
    return survey


def _of_scope(survey: Survey, scope: str) -> list[Ballot]:
    return [ballot for ballot in survey.ballots if ballot.blocked_scope == scope]


def _add_from_records(context: Context, survey: Survey, scope: str, refs: Sequence[str]) -> None:
    place = [context.exchange.location, scope]
    cache = os.path.join(context.shared_cache(), f"gate-{caches.short_name(repr(place))}")
    keys = set(context.exchange.keys(MOTION.collection))
    cached = caches.load(cache, _CACHE_KIND)
    is_valid = cached and cached["place"] == place and keys.issuperset(cached["successors"])
    # Ids by ref. Those under "" have no ref, or another scope.
    superseded: dict[str, list[str]] = cached["superseded"] if is_valid else {}
    unread = keys.difference(*superseded.values())
    for key in unread:
        survey.add(MOTION, key)
    last_refs = [motion.ref for motion in _of_scope(survey, scope)[:2] if motion.ref]
    for ref in {*refs, *last_refs}:
        for key in superseded.get(ref, ()):
            survey.add(MOTION, key)

    motions = _of_scope(survey, scope)
    dated = [motion for motion in motions if not motion.is_from_the_future]
    last = dated[: 1 + sum(motion.order == dated[0].order for motion in dated)]
    older = {motion.id: motion.ref for motion in dated[len(last) :] if not motion.is_open}
    older |= {b.id: None for b in survey.ballots if b.kind is MOTION and b.blocked_scope != scope}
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
        motion = legacy.opened(MOTION, motion_id, folder)
    except Malformed:
        return False
    if motion.blocked_scope != scope:
        return True
    is_whole = "order" in (folder[legacy.DEFINITION].value or {})  # AInbox 0.2 drops that, and the ref.
    rivals = [other for other in others if motion.ref not in refs or other.ref in refs]
    return is_whole and legacy.is_finished(folder) and any(other.order > motion.order for other in rivals)


def _add_pointed_at(context: Context, survey: Survey, scope: str, refs: Sequence[str]) -> None:
    """Only a pointer can tell that a motion has been removed."""
    for ref in (None, *refs):
        pointer = index.latest(context.exchange, scope, ref)
        if pointer is None:
            reindex(context)
            continue
        for key in pointer.ids:
            if not survey.add(MOTION, key):
                survey.damaged[MOTION, key] = Damage(
                    f"The record of motion {key}", "it is gone, so create a new motion"
                )
            elif context.requires_signed and survey.is_elsewhere(key, scope, pointer.order):
                survey.damaged[MOTION, key] = Damage(
                    f"The record of motion {key}", "it or its index was altered, so create a new motion"
                )
