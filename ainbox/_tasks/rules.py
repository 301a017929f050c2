"""What each step does to a plan, and who hears of it. A step that has been taken already changes nothing."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from ainbox import ConflictError
from ainbox.plugin import quoted

from .model import FINISHED, UNDER_WAY, Entry, News, Plan, Report

Overlap = Callable[[str, str], bool]
_MOST_ENDS_UNHEARD = 500
_LONGEST_HISTORY = 20


def ready_for(plan: Plan, agent: str) -> list[Entry]:
    """The lowest priority first, and then the oldest."""
    ready = [one for one in plan.having("ready") if one.owner in (None, agent) and one.reviewer != agent]
    return sorted(ready, key=lambda entry: (entry.priority, entry.number))


def sharing_files(entry: Entry, others: list[Entry], overlap: Overlap) -> Iterator[Entry]:
    return (one for one in others if any(overlap(a, b) for a in entry.files for b in one.files))


def refusal(entry: Entry, cause: str, hint: str = "") -> ConflictError:
    return ConflictError(
        f"The task {quoted(entry.name, 128)} {cause}", hint or f"See `{entry.command('show')}`."
    )


def _is(entry: Entry) -> str:
    wordings = {"review": "is in review", "failed": "has failed", "cancelled": "was cancelled"}
    return wordings.get(entry.state, f"is {entry.state}")


class Steps:
    """The steps of `agent`. Each changes `plan` in place."""

    def __init__(self, plan: Plan, agent: str) -> None:
        self._plan = plan
        self._agent = agent

    def add(self, entry: Entry) -> None:
        entry.creator, entry.created = self._agent, int(time.time())
        self._plan.tasks[entry.id] = entry
        self._set(entry, "blocked" if entry.waits_for else "ready")
        entry.number = entry.step
        self._log(entry, "added", entry.owner)
        if entry.state == "ready":
            self._tell(entry.owner, "ready", entry)

    def check_takeable(self, entry: Entry) -> None:
        if entry.state == "blocked":
            names = ", ".join(quoted(self._plan.name_of(id), 128) for id in entry.waits_for[:5])
            raise refusal(
                entry, f"is not ready: it comes after {names}", "`mailbox next --take` waits for work."
            )
        if entry.state in ("ready", "active") and entry.owner not in (None, self._agent):
            hint = f"Take another, or take it over with `{entry.command('handoff', '--to NAME')}`."
            raise refusal(entry, f"belongs to {entry.owner}", hint)
        if entry.state not in ("ready", "active"):
            raise refusal(entry, _is(entry))
        if entry.reviewer == self._agent:
            raise refusal(entry, "is yours to review, and nobody reviews their own work", "Take another.")

    def take(self, entry: Entry) -> None:
        if entry.state != "active":
            self._log(entry, "took")
        entry.owner = self._agent
        self._set(entry, "active")

    def remind(self, entry: Entry) -> None:
        """For a task that the agent owns before it has seen which."""
        self._add_news(self._agent, "yours", entry)

    def put_back(self, entry: Entry, owner: str | None) -> None:
        """Undo `take`."""
        if (entry.state, entry.owner) == ("active", self._agent):
            entry.owner = owner
            self._log(entry, "put back")
            self._set(entry, "ready")

    def note(self, entry: Entry, report: Report) -> None:
        self._check_working_on(entry)
        last = entry.checkpoint
        if not last or vars(last) | {"at": 0, "number": 0} != vars(report) | {"at": 0, "number": 0}:
            report.number = last.number + 1 if last else 1
            entry.checkpoint = report
            self._log(entry, "noted progress on")
            self._set(entry, "active")

    def end(self, entry: Entry, report: Report, *, has_failed: bool) -> None:
        states = ("failed",) if has_failed else ("review", "done")
        if entry.state in states and entry.owner == self._agent and _says_the_same(entry.result, report):
            return
        self._check_working_on(entry)
        report.number = entry.result.number + 1 if entry.result else 1
        entry.result = report
        self._log(entry, *(("failed", None) if has_failed else ("finished", entry.reviewer)))
        if entry.reviewer and not has_failed:
            self._set(entry, "review")
            self._tell(entry.reviewer, "review", entry)
        else:
            self._finish(entry, "failed" if has_failed else "done")

    def judge(self, entry: Entry, verdict: Report, *, approves: bool, shown: int | None = None) -> None:
        """A result cannot change while it is in review. `shown` is the number of the one that was read."""
        result = entry.result
        if shown is not None and shown != (result and result.number):
            raise refusal(entry, "has a newer result than the one you looked at", "Read that one first.")
        if entry.reviewer != self._agent:
            raise refusal(
                entry, f"is for {entry.reviewer} to review" if entry.reviewer else "has no reviewer"
            )
        is_repeat = _says_the_same(entry.verdict, verdict)
        if entry.state != "review" or not result:
            if entry.state == "done" if approves else is_repeat and entry.state != "done":
                return
            raise refusal(entry, f"{_is(entry)}, so no result awaits a verdict")
        if shown is None and is_repeat and not approves and verdict.body and self._has_yet_to_hear(entry):
            raise refusal(entry, "has a new result since you said that", "`mailbox next` shows it.")
        verdict.number = result.number
        entry.verdict = verdict
        self._log(entry, "approved" if approves else "sent back", entry.owner)
        if approves:
            self._finish(entry, "done")
        else:
            self._set(entry, "active" if entry.owner else "ready")
            self._tell(entry.owner, "yours", entry)

    def hand_off(self, entry: Entry, to: str | None) -> None:
        """A result that is in review stays there. The new owner gets the task if that is rejected."""
        if entry.state in FINISHED:
            raise refusal(entry, _is(entry), "Add a new task.")
        if to and to == entry.reviewer:
            raise refusal(
                entry, f"is for {to} to review, and nobody reviews their own work", "Choose another."
            )
        if entry.owner == to and entry.state != "failed":
            return
        former, state = entry.owner, entry.state
        self._log(entry, "handed off", to)
        if to != former:
            entry.owner, entry.handed_by = to, self._agent
        if state == "review":
            self._touch(entry)
            return
        self._set(entry, "ready" if state == "failed" or (state == "active" and not to) else state)
        if state in ("active", "ready"):
            self._tell(former, "stop", entry)
        if entry.state != "blocked":
            self._tell(to, "yours" if entry.state == "active" else "ready", entry)

    def hand_off_review(self, entry: Entry, to: str) -> None:
        if to in (entry.owner, entry.state == "review" and entry.result and entry.result.by):
            raise refusal(
                entry, f"is the work of {to}, and nobody reviews their own", "Choose another agent."
            )
        if to != entry.reviewer:
            self._log(entry, "handed off the review of", to)
        entry.reviewer = to
        if entry.state == "review":
            self._set(entry, "review")
            self._tell(to, "review", entry)

    def cancel(self, entry: Entry) -> None:
        if entry.state == "done":
            raise refusal(entry, "is done")
        if entry.state != "cancelled":
            owner = None if entry.state == "failed" else entry.owner
            self._log(entry, "cancelled", owner)
            self._finish(entry, "cancelled")
            self._tell(owner, "stop", entry)
            self._fold_ends(owner)

    def _check_working_on(self, entry: Entry) -> None:
        if entry.state == "ready" and entry.owner in (None, self._agent):
            hint = f"If it was handed off, stop. Else begin with `{entry.command('take')}`."
            raise refusal(entry, "is not taken", hint)
        if entry.owner not in (None, self._agent) and entry.state not in FINISHED:
            raise refusal(entry, f"belongs to {entry.owner}", "Stop working on it.")
        if entry.state != "active":
            raise refusal(entry, _is(entry))

    def _has_yet_to_hear(self, entry: Entry) -> bool:
        return any((one.to, one.task) == (self._agent, entry.id) for one in self._plan.news)

    def _finish(self, entry: Entry, state: str) -> None:
        self._set(entry, state)
        stuck = [] if state == "done" else self._plan.waiting_for(entry.id)
        for creator in dict.fromkeys(one.creator for one in (entry, *stuck)):
            self._tell(creator, "ended", entry)
            self._fold_ends(creator)
        for later in self._plan.having("blocked") if state == "done" else ():
            if entry.id in later.waits_for:
                later.waits_for = [id for id in later.waits_for if id != entry.id]
                if not later.waits_for:
                    self._set(later, "ready")
                    if later.owner:
                        self._add_news(later.owner, "ready", later)

    def _log(self, entry: Entry, verb: str, to: str | None = None) -> None:
        steps = [*entry.history, f"{time.time():.6f}\t{self._agent}\t{verb}\t{to or ''}"]
        entry.history = steps[:1] + steps[1:][1 - _LONGEST_HISTORY :]

    def _touch(self, entry: Entry) -> None:
        self._plan.step += 1
        entry.step, entry.changed = self._plan.step, int(time.time())

    def _set(self, entry: Entry, state: str) -> None:
        """Earlier news of the task is out of date then. An order to stop holds until the task comes back."""
        if entry.step:
            self._plan.news = [
                one
                for one in self._plan.news
                if one.task != entry.id or (one.kind == "stop" and one.to != entry.owner)
            ]
        self._touch(entry)
        entry.state = state
        if state in ("ready", *UNDER_WAY):
            self._plan.told_of_end = []

    def _tell(self, agent: str | None, kind: str, entry: Entry) -> None:
        if agent and agent != self._agent:
            self._add_news(agent, kind, entry)

    def _add_news(self, agent: str, kind: str, entry: Entry) -> None:
        news = self._plan.news
        if kind == "stop":  # It says all that the end would.
            news[:] = [one for one in news if (one.to, one.task) != (agent, entry.id)]
        news.append(
            News(to=agent, by=self._agent, kind=kind, task=entry.id, step=entry.step, at=entry.changed)
        )

    def _fold_ends(self, agent: str | None) -> None:
        """An agent that never listens must not make the plan grow, so the oldest ends are only counted."""
        news, tasks = self._plan.news, self._plan.tasks
        own = [one for one in news if one.to == agent]
        ends = [one for one in own if one.kind != "more" and one.task not in tasks]
        if oldest := ends[:-_MOST_ENDS_UNHEARD]:
            folded = [*(one for one in own if one.kind == "more"), *oldest]
            count = sum(one.count for one in folded)
            news[:] = [one for one in news if one not in folded]
            news.append(News(to=agent, kind="more", step=self._plan.step, at=folded[0].at, count=count))


def _says_the_same(earlier: Report | None, report: Report) -> bool:
    return earlier is not None and (earlier.by, earlier.body) == (report.by, report.body)
