"""One agent's place in one run: what every rule needs in order to act."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ainbox._core.errors import ConflictError, NotFoundError
from ainbox._core.message.names import nearest
from ainbox._core.system.text import clip

from .database import Database


class Membership(NamedTuple):
    run_id: str
    agent_id: str
    role: str
    lead_agent_id: str | None


class Member(NamedTuple):
    db: Database
    run: str
    agent: str

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.db.reading():
            self._check_joined()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.db.writing():
            self._check_joined()
            yield
            self.note_activity()

    def note_activity(self) -> None:
        self.db.execute(
            "INSERT OR REPLACE INTO ainbox_activity (run_id, agent_id, active_at) VALUES (?, ?, ?)",
            *(self.run, self.agent, self.db.now),
        )

    def active_at(self, agent: str) -> int:
        """The last activity that was noted, or 0."""
        query = "SELECT active_at FROM ainbox_activity WHERE run_id = ? AND agent_id = ?"
        return self.db.value(query, self.run, agent) or 0

    def membership(self, agent: str) -> Membership | None:
        query = "SELECT * FROM memberships WHERE run_id = ? AND agent_id = ?"
        row = self.db.execute(query, self.run, agent).fetchone()
        return Membership(*row) if row else None

    def members(self) -> list[str]:
        query = "SELECT agent_id FROM memberships WHERE run_id = ? ORDER BY agent_id"
        return [name for (name,) in self.db.execute(query, self.run)]

    def lead(self) -> str:
        query = "SELECT agent_id FROM memberships WHERE run_id = ? AND role = 'lead'"
        return str(self.db.value(query, self.run))

    def closed_at(self) -> int | None:
        moment: int | None = self.db.value("SELECT closed_at FROM ainbox_closings WHERE run_id = ?", self.run)
        return moment

    def check_run(self) -> None:
        if not self.db.value("SELECT 1 FROM runs WHERE id = ?", self.run):
            raise NotFoundError(
                f"There is no run {clip(self.run)!r} in {self.db.path}",
                "Check --run and --db; a lead starts one with `run-create`.",
            )

    def check_member(self, agent: str, hint: str) -> None:
        if not self.membership(agent):
            similar = "".join(f"Did you mean {name!r}? " for name in nearest(agent, self.members())[:1])
            raise NotFoundError(f"{clip(agent)!r} is not a member of the run {self.run!r}", similar + hint)

    def check_lead(self, action: str) -> None:
        if (lead := self.lead()) != self.agent:
            raise ConflictError(f"Only the lead, {lead!r}, may {action}", "Ask the lead.")

    def check_open(self) -> None:
        if self.closed_at() is not None:
            raise ConflictError(
                f"The run {self.run!r} is closed", "Stop work on it; new work needs a run with a new id."
            )

    def _check_joined(self) -> None:
        if not self.membership(self.agent):
            self.check_run()
            self.check_member(self.agent, "Check --as, or join with `register`.")
