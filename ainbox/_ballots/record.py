"""A ballot's stored form. The one place where acts are read, and an outcome is checked against them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ainbox._core.errors import InvalidValueError, Malformed
from ainbox._core.system import clock

from . import rules
from .model import MOTION, Act, Ballot, Kind

LEFT_BEHIND = "left_behind_in"
_SCHEMA = 1
_KNOWN = ("schema", "definition", "votes", "close", "outcome", "taken_in")


def stored(ballot: Ballot) -> dict[str, Any]:
    return {
        "schema": _SCHEMA,
        "definition": ballot.definition,
        "votes": list(ballot.votes),
        "close": ballot.close,
        "outcome": ballot.outcome,
        "taken_in": ballot.taken_in,
        **ballot.unknown,
    }


def read(kind: Kind, ballot_id: str, value: object) -> Ballot:
    """Raises `Malformed`."""
    if not isinstance(value, dict):
        raise Malformed("it is not a readable JSON record")
    if LEFT_BEHIND in value:
        raise Malformed(f"it was unreadable in {value[LEFT_BEHIND]!r}; mend it there, and repeat the move")
    if _field(value, "schema", int) != _SCHEMA:
        raise Malformed("another version of AInbox wrote it; upgrade this one")
    ballot = read_definition(kind, ballot_id, _field(value, "definition", dict))
    votes = tuple(read_vote(ballot, vote) for vote in _field(value, "votes", list))
    if len({vote["voter"] for vote in votes}) < len(votes):
        raise Malformed("it has two votes of one voter")
    ballot = replace(
        ballot,
        votes=votes,
        close=None if value.get("close") is None else _read_close(ballot, _field(value, "close", dict)),
        outcome=None if value.get("outcome") is None else _field(value, "outcome", dict),
        taken_in=_field(value, "taken_in", dict),
        unknown={key: entry for key, entry in value.items() if key not in _KNOWN},
    )
    if ballot.outcome is not None:
        due = rules.outcome_of(ballot, overdue=True)
        if due is None or not due.items() <= ballot.outcome.items():
            raise Malformed("its outcome does not follow from its votes")
    return ballot


def read_definition(kind: Kind, ballot_id: str, definition: Act) -> Ballot:
    """The ballot as it was opened."""
    if (definition.get("kind"), definition.get("id")) != (kind.name, ballot_id):
        raise Malformed("its id is that of another ballot")
    for name in (kind.topic_field, "created_by", "description"):
        _field(definition, name, str)
    _time(definition, "created_at")
    _field(definition, "order", int)
    if definition.get("deadline") is not None:
        _time(definition, "deadline")
    if definition.get("ref") is not None:
        _field(definition, "ref", str)
    participants = _strings(definition, "participants")
    if kind.choices_field:
        _strings(definition, kind.choices_field)
    if kind is MOTION:
        _field(definition, "scope", str)
        _field(definition, "blocking", bool)
        for name in ("quorum", "required_yes"):
            if not 1 <= _field(definition, name, int) <= len(participants):
                raise Malformed(f"its `{name}` is not between 1 and the number of participants")
    return Ballot(kind=kind, definition=definition)


def read_vote(ballot: Ballot, vote: object) -> Act:
    if not isinstance(vote, dict):
        raise Malformed("a vote is not a JSON object")
    _check_binding(ballot, vote)
    _field(vote, "voter", str)
    _field(vote, ballot.kind.choice_field, str)
    _time(vote, "voted_at")
    if "reason" in vote:
        _field(vote, "reason", str)
    try:
        rules.check_vote(ballot, vote)
    except InvalidValueError as error:
        raise Malformed(error.message) from None
    return vote


def _read_close(ballot: Ballot, close: Act) -> Act:
    _check_binding(ballot, close)
    if _field(close, "status", str) not in ballot.kind.endings:
        raise Malformed("its close has an unknown status")
    if close.get("closed_by") is not None:  # AInbox 0.2 does not say who.
        _field(close, "closed_by", str)
    _field(close, "reason", str)
    _time(close, "closed_at")
    return close


def _check_binding(ballot: Ballot, act: Act) -> None:
    """An act that came from AInbox 0.2 names no ballot."""
    if "ballot" in act and (act["ballot"], act.get("ref")) != (ballot.address, ballot.ref):
        raise Malformed("it holds a vote or close that was made for another ballot or ref")


def _field(source: dict[str, Any], name: str, expected: type) -> Any:
    value = source.get(name)
    if not _is(value, expected):
        raise Malformed(f"its `{name}` is {'of the wrong form' if name in source else 'missing'}")
    return value


def _is(value: object, expected: type) -> bool:
    """JSON can hold a lone surrogate, which cannot be printed."""
    if isinstance(value, str) and not value.isascii() and value.encode(errors="replace").decode() != value:
        return False
    return type(value) is expected


def _strings(source: dict[str, Any], name: str) -> list[str]:
    values: list[str] = _field(source, name, list)
    if not all(_is(value, str) for value in values) or len(set(values)) < len(values):
        raise Malformed(f"its `{name}` is not a list of distinct strings")
    return values


def _time(source: dict[str, Any], name: str) -> None:
    clock.parse_time(_field(source, name, str))
