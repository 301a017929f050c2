"""Starting a run, joining it and ending it."""

from __future__ import annotations

from typing import NamedTuple

from ainbox._core.errors import ConflictError, UsageError

from .member import Member, Membership


class Run(NamedTuple):
    id: str
    label: str
    created_at: int


def find_run(member: Member) -> Run | None:
    row = member.db.execute("SELECT * FROM runs WHERE id = ?", member.run).fetchone()
    return Run(*row) if row else None


def create(member: Member, label: str, client: str | None) -> tuple[Run, Membership]:
    with member.db.writing():
        member.check_open()
        if not (run := find_run(member)):
            run = Run(member.run, label, member.db.now)
            member.db.execute("INSERT INTO runs VALUES (?, ?, ?)", *run)
        elif (run.label, member.lead()) != (label, member.agent):
            raise ConflictError(
                f"The run {run.id!r} exists, with the label {run.label!r} and the lead {member.lead()!r}",
                "Choose another --run.",
            )
        membership = _join(member, member.agent, None, client)
        member.note_activity()
        return run, membership


def register(member: Member, role: str, lead: str | None, client: str | None) -> Membership:
    with member.db.writing():
        member.check_run()
        if lead is not None:
            member.check_member(lead, "Check --lead.")
        if (member.agent if role == "lead" else lead) != member.lead():
            raise ConflictError(
                f"The lead of this run is {member.lead()!r}", "Register as a teammate, with that --lead."
            )
        membership = _join(member, member.agent, lead, client)
        member.note_activity()
        return membership


def check_role(role: str, lead: str | None) -> None:
    if role == "teammate" and lead is None:
        raise UsageError("A teammate needs --lead", "Give the `lead_id` of your startup packet.")
    if role == "lead" and lead is not None:
        raise UsageError("A lead has no --lead", "Leave it out.")


def ensure_member(member: Member, agent: str) -> None:
    """Make `agent` a teammate, unless it is a member."""
    if not member.membership(agent):
        _join(member, agent, member.lead(), None)


def close(member: Member) -> int:
    """Returns when the run was first closed."""
    with member.writing():
        member.check_lead("close the run")
        member.db.execute(
            "INSERT OR IGNORE INTO ainbox_closings (run_id, closed_at) VALUES (?, ?)",
            member.run,
            member.db.now,
        )
        return member.closed_at() or member.db.now


def _join(member: Member, agent: str, lead: str | None, client: str | None) -> Membership:
    wanted = Membership(member.run, agent, "lead" if lead is None else "teammate", lead)
    present = member.membership(agent)
    if present and present.role != wanted.role:
        raise ConflictError(f"{agent!r} is this run's {present.role}", "A role cannot change.")
    _record_agent(member, agent, client)
    if not present:
        member.check_open()
        member.db.execute("INSERT INTO memberships VALUES (?, ?, ?, ?)", *wanted)
    return present or wanted


def _record_agent(member: Member, agent: str, client: str | None) -> None:
    db = member.db
    if not db.value("SELECT 1 FROM agents WHERE id = ?", agent):
        db.execute("INSERT INTO agents VALUES (?, ?, ?)", agent, client, db.now)
        return
    known = db.value("SELECT client FROM agents WHERE id = ?", agent)
    # A name whose runs have all ended is free for another client.
    is_free = not member.membership(agent) and not _is_in_an_open_run(member, agent)
    if is_free or (client and not known):
        db.execute("UPDATE agents SET client = ? WHERE id = ?", client, agent)
    elif client and client != known:
        raise ConflictError(
            f"{agent!r} is registered with the client {known!r}", "Leave --client out, or use another name."
        )


def _is_in_an_open_run(member: Member, agent: str) -> bool:
    query = (
        "SELECT 1 FROM memberships WHERE agent_id = ? AND run_id NOT IN (SELECT run_id FROM ainbox_closings)"
    )
    return bool(member.db.value(query, agent))
