"""Keeping a ballot in step with the folder in which AInbox 0.2 reads and writes it.

A vote file of ours names its ballot and one of 0.2's does not, so an outdated copy is never taken for a vote.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ainbox._core.errors import Malformed
from ainbox._core.exchange.interface import MirrorFile
from ainbox._core.message.names import normal_name, safe_name
from ainbox._core.message.storage import DamageReport
from ainbox._core.system import clock

from . import record, rules
from .model import (
    ACCEPTED,
    DEFAULT_SCOPE,
    ELECTION,
    MICROSECONDS,
    MOTION,
    OPEN,
    REJECTED,
    Act,
    Ballot,
    Damage,
    Kind,
)

Folder = Mapping[str, MirrorFile]
DEFINITION = "definition"
MOST_FOLDERS_WATCHED = 8
"""Each takes one of the few watches that the system allows a user."""
_UNREADABLE = "it is not a readable JSON object"


def read_definition(kind: Kind, ballot_id: str, folder: Folder) -> Ballot:
    """The ballot that a folder defines, before any vote. Raises `Malformed`."""
    if DEFINITION not in folder:
        raise Malformed("its folder has no readable definition.json")
    if (written := folder[DEFINITION].value) is None:
        raise Malformed(_UNREADABLE)
    _status(kind, written)
    definition = {"kind": kind.name, **{key: value for key, value in written.items() if key != "status"}}
    for key, default in (("participants", []), ("description", ""), ("order", 0)):
        if definition.get(key) is None:
            definition[key] = default
    for key in ("created_by", "participants", *(["candidates"] if kind is ELECTION else [])):
        if key in definition:
            definition[key] = _normal(definition[key])
    if kind is MOTION:
        definition["scope"] = _normal(definition.get("scope")) or DEFAULT_SCOPE
    created_at = record.read_definition(kind, ballot_id, definition).created_at
    # 0.2 stores whole seconds. Use the end of the second, so that it never sorts before an older one of ours.
    order = definition["order"] or (int(created_at.timestamp()) + 1) * MICROSECONDS - 1
    return Ballot(kind=kind, definition={**definition, "order": order})


def is_finished(folder: Folder) -> bool:
    written = folder[DEFINITION].value if DEFINITION in folder else None
    return written is not None and written.get("status") != OPEN


def damaged(ballot: Ballot, folder: Folder) -> list[Damage]:
    return [
        Damage(file.place, fault) for name, file in folder.items() if (fault := _fault(ballot, name, file))
    ]


def merged(ballot: Ballot, folder: Folder, report: DamageReport, *, include_our_copies: bool) -> Ballot:
    """With 0.2's votes and close, up to the deadline. `include_our_copies` restores a lost record."""
    if not ballot.is_open:
        return ballot
    for name, vote in sorted(_new_votes(ballot, folder, report, include_our_copies), key=_when_cast):
        ballot = rules.with_vote(ballot, vote)
        ballot = replace(ballot, taken_in={**ballot.taken_in, name: folder[name].version})
    if file := folder.get(DEFINITION):
        try:
            return _with_legacy_close(ballot, file)
        except Malformed as fault:
            report(file.place, str(fault))
    return ballot


def files_to_write(ballot: Ballot, folder: Folder) -> dict[str, dict[str, Any]]:
    """What to write, by file name, for 0.2 to see the ballot as it is. A damaged file is left alone."""
    changes: dict[str, dict[str, Any]] = {}
    names_of: dict[str, list[str]] = {}
    for name, file in folder.items():
        if name != DEFINITION and file.value and isinstance(voter := file.value.get("voter"), str):
            names_of.setdefault(normal_name(voter), []).append(name)
    taken = {normal_name(name).casefold() for name in (DEFINITION, *folder)}
    said = (ballot.kind.choice_field, "voted_at")
    for vote in ballot.votes:
        for name in names_of.get(vote["voter"]) or [_file_name(vote["voter"], taken)]:
            written = (folder[name].value if name in folder else None) or {}
            if any(written.get(key) != vote[key] for key in said) or _reason(written) != _reason(vote):
                changes[name] = vote
            taken.add(name.casefold())
    # While the ballot is open, a definition that differs may be a close that 0.2 is writing.
    current = folder.get(DEFINITION)
    if not current or (current.value and not ballot.is_open and current.value.get("status") != ballot.status):
        changes = {DEFINITION: {**ballot.definition, "status": ballot.status}, **changes}
    return {
        name: value
        for name, value in changes.items()
        if name not in folder or not _fault(ballot, name, folder[name])
    }


def _fault(ballot: Ballot, name: str, file: MirrorFile) -> str | None:
    """Why a file is damaged. A well-formed vote by a non-participant is not counted, but is no damage."""
    if file.value is None:
        return _UNREADABLE
    try:
        if name == DEFINITION:
            read_definition(ballot.kind, ballot.id, {name: file})
        else:
            open_to_all = replace(ballot, definition={**ballot.definition, "participants": []})
            record.read_vote(open_to_all, _normalized_vote(ballot, file.value))
    except Malformed as fault:
        return str(fault)
    return None


def _new_votes(
    ballot: Ballot, folder: Folder, report: DamageReport, include_our_copies: bool
) -> Iterator[tuple[str, Act]]:
    for name, file in folder.items():
        if name == DEFINITION or ballot.taken_in.get(name) == file.version:
            continue
        try:
            if file.value is None:
                raise Malformed(_UNREADABLE)
            if include_our_copies or "ballot" not in file.value:
                vote = record.read_vote(ballot, _normalized_vote(ballot, file.value))
                if not rules.is_overdue(ballot, clock.parse_time(vote["voted_at"])):
                    yield name, vote
        except Malformed as fault:
            report(file.place, str(fault))


def _normalized_vote(ballot: Ballot, written: Act) -> Act:
    vote = {key: value for key, value in written.items() if value is not None}
    if "voter" in vote:
        vote["voter"] = _normal(vote["voter"])
    if isinstance(choice := vote.get(ballot.kind.choice_field), str):
        vote[ballot.kind.choice_field] = rules.matching_choice(ballot, choice)
    return vote


def _with_legacy_close(ballot: Ballot, file: MirrorFile) -> Ballot:
    if file.value is None:
        raise Malformed(_UNREADABLE)
    status, decided = _status(ballot.kind, file.value), rules.decision(ballot)
    # 0.2 lets a rejected motion be closed as accepted, and knows no deadline.
    is_void = (status, decided) == (ACCEPTED, REJECTED) or rules.is_overdue(ballot, file.changed_at)
    if is_void or status in (OPEN, decided):
        return ballot
    close = {
        "closed_by": None,
        "status": status,
        "reason": "",
        "closed_at": clock.format_time(file.changed_at),
    }
    return rules.with_close(ballot, close)


def _status(kind: Kind, definition: Act) -> str:
    if definition.get("status") not in (OPEN, *kind.endings):
        raise Malformed(f"its `status` is none of {', '.join((OPEN, *kind.endings))}")
    return str(definition["status"])


def _when_cast(named_vote: tuple[str, Act]) -> float:
    return clock.parse_time(named_vote[1]["voted_at"]).timestamp()


def _reason(vote: Act) -> object:
    return vote.get("reason") or ""


def _normal(value: object) -> object:
    if isinstance(value, list):
        return [normal_name(entry) if isinstance(entry, str) else entry for entry in value]
    return normal_name(value) if isinstance(value, str) else value


def _file_name(voter: str, taken: set[str]) -> str:
    """The name that 0.2 would use, so that a later vote of 0.2's replaces ours, if it is safe everywhere."""
    stem = voter.partition(".")[0].strip().lower()
    is_plain = (
        all(character.isalnum() or character in " ._-+" for character in voter)
        and len(voter.encode()) <= 200
        and bool(stem)
        and (not (stem.isascii() and stem.isalnum()) or safe_name(stem) == stem)  # Windows' devices.
    )
    return voter if is_plain and voter.casefold() not in taken else f"%{safe_name(voter)}"
