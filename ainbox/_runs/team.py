"""Starting a run, joining it and ending it."""

from __future__ import annotations

from typing import NamedTuple

from ainbox._core.errors import ConflictError, UsageError

from .member import Membership, Seat


class Run(NamedTuple):
    id: str
    label: str
    created_at: int


def find_run(seat: Seat) -> Run | None:
    row = seat.db.execute("SELECT * FROM runs WHERE id = ?", seat.run).fetchone()
    return Run(*row) if row else None


def create(seat: Seat, label: str, client: str | None) -> tuple[Run, Membership]:
    with seat.db.writing():
        seat.check_open()
        if not (run := find_run(seat)):
            run = Run(seat.run, label, seat.db.now)
            seat.db.execute("INSERT INTO runs VALUES (?, ?, ?)", *run)
        elif (run.label, seat.lead()) != (label, seat.agent):
            raise ConflictError(
                f"The run {run.id!r} exists, with the label {run.label!r} and the lead {seat.lead()!r}",
                "Choose another --run.",
            )
        membership = _join(seat, seat.agent, None, client)
        seat.note_activity()
        return run, membership


def register(seat: Seat, role: str, lead: str | None, client: str | None) -> Membership:
    with seat.db.writing():
        seat.check_run()
        if lead is not None:
            seat.check_member(lead, "Check --lead.")
        if (seat.agent if role == "lead" else lead) != seat.lead():
            raise ConflictError(
                f"The lead of this run is {seat.lead()!r}", "Register as a teammate, with that --lead."
            )
        membership = _join(seat, seat.agent, lead, client)
        seat.note_activity()
        return membership


def check_role(role: str, lead: str | None) -> None:
    if role == "teammate" and lead is None:
        raise UsageError("A teammate needs --lead", "Give the `lead_id` of your startup packet.")
    if role == "lead" and lead is not None:
        raise UsageError("A lead has no --lead", "Leave it out.")


def enlist(seat: Seat, agent: str) -> None:
    """Make `agent` a teammate, unless it is a member."""
    if not seat.membership(agent):
        _join(seat, agent, seat.lead(), None)


def close(seat: Seat) -> int:
    """Returns when the run was first closed."""
    with seat.writing():
        seat.check_lead("close the run")
        seat.db.execute(
            "INSERT OR IGNORE INTO ainbox_closings (run_id, closed_at) VALUES (?, ?)", seat.run, seat.db.now
        )
        return seat.closed_at() or seat.db.now


def _join(seat: Seat, agent: str, lead: str | None, client: str | None) -> Membership:
    wanted = Membership(seat.run, agent, "lead" if lead is None else "teammate", lead)
    present = seat.membership(agent)
    if present and present.role != wanted.role:
        raise ConflictError(f"{agent!r} is this run's {present.role}", "A role cannot change.")
    _record_agent(seat, agent, client)
    if not present:
        seat.check_open()
        seat.db.execute("INSERT INTO memberships VALUES (?, ?, ?, ?)", *wanted)
    return present or wanted


def _record_agent(seat: Seat, agent: str, client: str | None) -> None:
    db = seat.db
    if not db.value("SELECT 1 FROM agents WHERE id = ?", agent):
        db.execute("INSERT INTO agents VALUES (?, ?, ?)", agent, client, db.now)
        return
    known = db.value("SELECT client FROM agents WHERE id = ?", agent)
    # A name whose runs have all ended is free for another client.
    is_free = not seat.membership(agent) and not _is_in_an_open_run(seat, agent)
    if is_free or (client and not known):
        db.execute("UPDATE agents SET client = ? WHERE id = ?", client, agent)
    elif client and client != known:
        raise ConflictError(
            f"{agent!r} is registered with the client {known!r}", "Leave --client out, or use another name."
        )


def _is_in_an_open_run(seat: Seat, agent: str) -> bool:
    query = (
        "SELECT 1 FROM memberships WHERE agent_id = ? AND run_id NOT IN (SELECT run_id FROM ainbox_closings)"
    )
    return bool(seat.db.value(query, agent))
