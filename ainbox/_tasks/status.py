"""Tasks in `status`, `brief`, `doctor` and among the reservations."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import partial

from ainbox import Finding, Mailbox, StorageError
from ainbox.plugin import BriefLine, Hold, OpenTask, Topic, protections, quoted, warn

from . import rules
from .model import UNDER_WAY, Entry, Plan, moment
from .store import all_plans, readable_plans

_TOPIC = Topic(name="task", heading="Tasks", command="mailbox task list", order=20)
_MOST_LINES = 20


def holds(plan: Plan) -> Iterator[Hold]:
    for entry in plan.having(*UNDER_WAY):
        holder = entry.owner or entry.reviewer or entry.creator
        for pattern in entry.files:
            yield Hold(
                pattern=pattern,
                holder=holder,
                task=entry.name,
                since=moment(entry.changed),
                command=entry.command("handoff" if entry.state == "active" else "cancel"),
            )


def open_tasks(mailbox: Mailbox) -> Iterator[OpenTask]:
    """Of every project, like the rest of `status`. A task in review is its reviewer's to move on."""
    if "require_signed" in protections(mailbox):
        return
    for _, plan in readable_plans(mailbox, partial(warn, mailbox)):
        for entry in plan.having("ready", *UNDER_WAY, "failed"):
            agent, giver, handoff = entry.owner, entry.creator, f"--id {shlex.quote(entry.id)}"
            if entry.state == "review" and entry.reviewer and entry.result:
                agent, giver = entry.reviewer, entry.result.by
                handoff = f"--from {shlex.quote(agent)} --to NAME"
            if entry.state == "failed" and entry.result:
                agent = entry.result.by
            if agent:
                yield OpenTask(
                    id=entry.id,
                    owner=agent,
                    given_by=giver,
                    summary=entry.title,
                    state=entry.state,
                    since=moment(entry.changed),
                    active_at=None,
                    command=f"mailbox task handoff {handoff}",
                    outlasts_giver=True,
                )


def brief_lines(mailbox: Mailbox, plan: Plan) -> Iterator[BriefLine]:
    if "require_signed" in protections(mailbox):
        return
    agent = mailbox.agent

    def line(start: str, entry: Entry, command: str = "") -> BriefLine:
        text = f"{start} {quoted(entry.name, 128)}: {quoted(entry.title, 100)}"
        if entry.state == "active" and (note := entry.checkpoint) and note.by == agent:
            text += f", checkpoint {note.number}" + (
                f" {quoted(note.body, 200)}" if isinstance(note.body, str) else ""
            )
        return BriefLine(topic=_TOPIC, text=text, command=command, sender=entry.creator)

    own = [entry for entry in plan.tasks.values() if entry.owner == agent]
    ready = rules.ready_for(plan, agent)
    lines = [line("you work on", one, one.command("show")) for one in own if one.state == "active"]
    lines += [
        line("you are to review", one, one.command("show"))
        for one in plan.having("review")
        if one.reviewer == agent
    ]
    lines += [line("ready for you is", one, one.command("take")) for one in ready if one.owner]
    lines += [line("in review is your", one) for one in own if one.state == "review"]
    lines += [line("later you get", one) for one in own if one.state == "blocked"]
    yield from lines[:_MOST_LINES]
    states = ("failed", "active", "review", "ready", "blocked")
    if counts := [f"{count} {state}" for state in states if (count := len(plan.having(state)))]:
        yield BriefLine(topic=_TOPIC, text=f"the plan has {', '.join(counts)}", command=_TOPIC.command)
    if rest := len(lines[_MOST_LINES:]):
        yield BriefLine(topic=_TOPIC, text="", count=rest)


def findings(mailbox: Mailbox) -> Iterator[Finding]:
    for store, record in all_plans(mailbox):
        try:
            store.plan_in(record)
        except StorageError as damage:
            yield Finding(check="tasks", status="fault", message=damage.message, remedy=damage.hint)
