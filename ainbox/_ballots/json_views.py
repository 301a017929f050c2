"""A ballot as JSON-ready data."""

from __future__ import annotations

from typing import Any

from ainbox._core.system import clock

from . import rules
from .model import MOTION, Ballot

_MOTION_TERMS = ("scope", "blocking", "quorum", "required_yes")


def definition_json(ballot: Ballot) -> dict[str, Any]:
    return {
        "id": ballot.id,
        **_own_terms(ballot),
        "created_by": ballot.definition.get("created_by"),
        "created_at": _time(ballot.definition.get("created_at")),
        "participants": ballot.definition.get("participants"),
        "description": ballot.definition.get("description"),
        "deadline": _time(ballot.definition.get("deadline")),
        "status": ballot.status,
    }


def ballot_json(ballot: Ballot) -> dict[str, Any]:
    return {"kind": ballot.kind.name, ballot.kind.name: definition_json(ballot), "votes": _tally(ballot)}


def _time(stored: str | None) -> str | None:
    """A record keeps the spelling that was written, since that may be signed."""
    return stored and clock.format_time(clock.parse_time(stored))


def _own_terms(ballot: Ballot) -> dict[str, Any]:
    kind = ballot.kind
    names = [kind.choices_field] if kind.choices_field else [*_MOTION_TERMS, "ref"]
    return {name: ballot.definition.get(name) for name in (kind.topic_field, *names)}


def _tally(ballot: Ballot) -> dict[str, Any]:
    tally = {
        f"{ballot.kind.name}_id": ballot.id,
        **_own_terms(ballot),
        "status": ballot.status,
        "votes": ballot.counts,
        "total_votes": len(ballot.votes),
        "voters": ballot.voters,
        "remaining_voters": ballot.remaining_voters,
        "outcome": _outcome(ballot),
        **({"not_counted": list(ballot.not_counted)} if ballot.not_counted else {}),
    }
    if ballot.kind is not MOTION:
        leaders = ballot.leaders
        return tally | {
            "winner": leaders[0] if len(leaders) == 1 else None,
            "tied": leaders if len(leaders) > 1 else [],
        }
    return tally | {
        "participants": ballot.participants,
        "quorum_met": len(ballot.votes) >= ballot.definition["quorum"],
        "responses": [
            {name: vote.get(name, "") for name in ("voter", "vote", "reason")}
            | {"voted_at": _time(vote["voted_at"])}
            for vote in sorted(ballot.votes, key=lambda vote: vote["voter"])
        ],
    }


def _outcome(ballot: Ballot) -> dict[str, Any] | None:
    if ballot.outcome is None:
        return None
    close = ballot.close or {}
    return {
        "cause": ballot.outcome["cause"],
        "at": ballot.outcome["at"],
        "forced": ballot.outcome["cause"] == rules.BY_CLOSE and ballot.was_forced,
        "closed_by": close.get("closed_by"),
        "reason": close.get("reason"),
    }
