"""Signing acts, and the ballot as it stands for a user who counts only signed ones.

That view is never stored, since other users may count what this one does not.
"""

from __future__ import annotations

import json
from dataclasses import replace
from datetime import datetime

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.message import ids
from ainbox._core.system import clock
from ainbox._core.system.text import clip

from . import rules
from .model import Act, Ballot

_AUTHOR_AND_TIME = {
    "ballot": ("created_by", "created_at"),
    "vote": ("voter", "voted_at"),
    "close": ("closed_by", "closed_at"),
}
_SET_ASIDE_KEPT = 100


def signed(context: Context, purpose: str, act: Act, on: Ballot | None = None) -> Act:
    """A vote or close also signs the terms of its ballot, so that nobody can change them afterwards."""
    if context.has_keys:
        return context.protection.signed_record(purpose, {**act, **({"terms": _terms(on)} if on else {})})
    if context.requires_signed:
        raise InvalidValueError(
            f"With require_signed this {purpose} would not count, as {context.agent} has no keys",
            "Run `mailbox keys init`.",
        )
    return act


def why_void(context: Context, ballot: Ballot) -> str | None:
    """A ballot whose own terms are not verified decides nothing."""
    return _fault(context, "ballot", ballot.definition) if context.requires_signed else None


def is_forged(context: Context, ballot: Ballot) -> bool:
    """Whether it was forged in this agent's name. The agent must not sign invitations to it then."""
    return context.has_keys and _fault(context, "ballot", ballot.definition) is not None


def as_void(ballot: Ballot, cause: str) -> Ballot:
    outcome = {"status": ballot.kind.endings[0], "cause": "void", "at": ballot.definition["created_at"]}
    refused = (f"the {ballot.kind.name} itself, as {cause}",)
    return Ballot(kind=ballot.kind, definition=ballot.definition, outcome=outcome, not_counted=refused)


def verified_only(
    context: Context, ballot: Ballot, now: datetime, *, offered: Ballot | None = None
) -> Ballot:
    """Without the acts that the policy refuses. `offered` is `ballot` with what lies in 0.2's folder."""
    if not context.requires_signed:
        return ballot
    acts = _acts(ballot)
    further = [act for act in _acts(offered) if act not in acts] if offered else []
    faults = [(purpose, act, _fault(context, purpose, act, ballot)) for purpose, act in acts]
    faults += [(purpose, act, "it came from AInbox 0.2, which cannot sign") for purpose, act in further]
    notes = tuple(f"a {purpose}{_by(purpose, act)}, as {fault}" for purpose, act, fault in faults if fault)
    refused = [act for _, act, fault in faults[: len(acts)] if fault]
    if not refused:
        return replace(ballot, not_counted=notes)
    earlier = ballot.unknown.get("set_aside")
    kept = [*(earlier if isinstance(earlier, list) else []), *refused][-_SET_ASIDE_KEPT:]
    rest = replace(
        ballot,
        votes=tuple(vote for vote in ballot.votes if vote not in refused),
        close=None if ballot.close in refused else ballot.close,
        outcome=None,
        unknown={**ballot.unknown, "set_aside": kept},
        not_counted=notes,
    )
    return rules.concluded(rest, now)


def _acts(ballot: Ballot) -> list[tuple[str, Act]]:
    return [*(("vote", vote) for vote in ballot.votes), *([("close", ballot.close)] if ballot.close else [])]


def _by(purpose: str, act: Act) -> str:
    author = act.get(_AUTHOR_AND_TIME[purpose][0])
    return f" in the name of {clip(author)!r}" if author else ""


def _fault(context: Context, purpose: str, act: Act, on: Ballot | None = None) -> str | None:
    author, time = _AUTHOR_AND_TIME[purpose]
    verdict = context.protection.record_verdict(
        purpose, act, act.get(author) or "", clock.parse_time(act[time])
    )
    if verdict.status != "verified":
        return verdict.cause
    return "it was signed for other terms" if on and act.get("terms") != _terms(on) else None


def _terms(ballot: Ballot) -> str:
    """Stored in signed acts, so what goes into this may never change."""
    return ids.digest(json.dumps(ballot.definition, sort_keys=True))
