"""The problems that `status` reports, each with what solves it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from ainbox._core.context import Context
from ainbox._core.exchange import namesakes
from ainbox._core.exchange.interface import Backlog
from ainbox._core.exchange.liveness import Presence
from ainbox._core.mail import routing
from ainbox._core.message import names
from ainbox._core.message.model import Route
from ainbox._core.notices import quoted
from ainbox._core.system import clock
from ainbox._core.system.text import counted
from ainbox._plugins.status import Wait

from . import lost
from .model import Member, Problem

_UNREAD_TOO_LONG = timedelta(minutes=15)
_IDLE_TOO_LONG = timedelta(minutes=5)
_MOST_CIRCLES = 10
MOST_ABSENT = 3
"""More agents than this that have left are summed up in one line."""


def blocked_agents(waits: Sequence[Wait], members: Mapping[str, Member]) -> Iterator[Problem]:
    """Only a person at the agent's host can help, so these have no command."""
    for name, member in members.items():
        if member.blocked_by is None:
            continue
        if member.state == "gone":
            fault, remedy = f"{name} is gone: {member.why}", "Start it again once the limit is over"
        elif member.blocked_by == "rate_limit":
            fault, remedy = f"{name} is {member.why}", "Prompt it once the limit is over"
        else:
            fault, remedy = f"{name} is {member.why}", "Answer it in its terminal"
        if waiters := sorted({wait.waiter for wait in waits if wait.on == name}):
            fault += f", and {some_of(waiters)} {'waits' if len(waiters) == 1 else 'wait'} on it"
        yield Problem(kind="blocked", agents=(name,), summary=f"{fault}. {remedy}", command="")


def circles(waits: Sequence[Wait], members: Mapping[str, Member]) -> Iterator[Problem]:
    """Deadlocks. Each names one wait to end, and the search goes on without that wait."""
    graph: dict[str, dict[str, Wait]] = {}
    for wait in waits:
        state = members[wait.waiter].state
        # A voter may well put a question to a ballot's creator, who has gone on with its work.
        if state != "gone" and (wait.kind, state) != ("vote", "working"):
            graph.setdefault(wait.waiter, {}).setdefault(wait.on, wait)
    for _ in range(_MOST_CIRCLES):
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            steps = [graph[waiter][on] for waiter, on in pairwise(reversed(error.args[1]))]
        # Prefer to end a question, since an answer takes no file or vote from anyone.
        weakest = min(steps, key=lambda wait: (not wait.kind.endswith("question"), wait.since))
        del graph[weakest.waiter][weakest.on]
        start = steps.index(weakest)
        steps = steps[start:] + steps[:start]
        told = "; ".join(f"{wait.waiter} waits on {wait.on} for {wait.what}" for wait in steps)
        yield Problem(
            kind="circle",
            agents=tuple(wait.waiter for wait in steps),
            summary=f"A circle of waits: {told}",
            command=weakest.command,
        )


def waits_on_the_gone(waits: Sequence[Wait], members: Mapping[str, Member]) -> Iterator[Problem]:
    needs = [(wait.waiter, wait.on, wait.what, wait.command, False) for wait in waits]
    needs += [
        (
            task.given_by,
            task.owner,
            f"the task {quoted(task.summary, 100)}",
            task.command,
            task.outlasts_giver,
        )
        for member in members.values()
        for task in member.tasks
    ]
    gone = {name for name, member in members.items() if member.state == "gone"}
    for waiter, on, what, command, is_lasting in needs:
        if on in gone and (is_lasting or waiter not in gone):
            need = f"{on} has" if waiter in gone else f"{waiter} waits on {on} for"
            summary = f"{need} {what}, but {on} is gone: {members[on].why}"
            yield Problem(kind="gone", agents=(waiter, on), summary=summary, command=command)


def waits_on_the_idle(waits: Sequence[Wait], members: Mapping[str, Member]) -> Iterator[Problem]:
    """An agent whose turn has ended will not answer until it is prompted."""
    for wait in waits:
        waiter, on = members[wait.waiter], members[wait.on]
        is_held_up = on.state == "idle" and waiter.state in ("waiting", "idle")
        if is_held_up and clock.now() - max(wait.since, on.since or wait.since) > _IDLE_TOO_LONG:
            summary = f"{waiter.name} waits on {on.name} for {wait.what}, but {on.name} is idle: {on.why}"
            yield Problem(
                kind="idle",
                agents=(waiter.name, on.name),
                summary=f"{summary}. Prompt it, or end the wait",
                command=wait.command,
            )


def lost_mail(context: Context, records: Mapping[str, Presence]) -> Iterator[Problem]:
    """One for each recipient, or one for all if they are many."""
    found = {
        agent: mail for agent, record in records.items() if (mail := lost.of(context, agent, record.places))
    }
    is_folded = len(found) > MOST_ABSENT
    for agents in [list(found)] if is_folded else [[agent] for agent in found]:
        senders = sorted({sender for agent in agents for sender in found[agent]})
        count = sum(len(ids) for agent in agents for ids in found[agent].values())
        # Their folder has the team's settings, and if they are elsewhere, only they have the copies.
        runner = next((one for one in senders if records.get(one, Presence()).living_places), context.agent)
        whose = lost.EVERYONE if is_folded else shlex.quote(agents[0])
        yield Problem(
            kind="lost",
            agents=(*senders, *agents),
            summary=f"{counted(count, 'message')} from {some_of(senders)} lay unread in a workspace of "
            f"{some_of(agents)} that has been removed or cleaned",
            command=_run_as(runner, records.get(runner, Presence()), f"resend --lost {whose}"),
        )


def mail_for_the_absent(absent: Sequence[Member]) -> Iterator[Problem]:
    """In place of one problem for each. The command is for the one whose mail is newest."""
    if waiting := sorted(
        (one for one in absent if one.unread), key=lambda one: one.oldest_unread or clock.now()
    ):
        agents = [one.name for one in reversed(waiting)]
        yield Problem(
            kind="uncollected",
            agents=tuple(agents),
            summary=f"{counted(sum(one.unread for one in waiting), 'message')} unread for agents that are "
            f"gone: {some_of(agents)}. Read in the place of any",
            command=_run_as(agents[0], Presence(), "read --all"),
        )


def some_of(agents: Sequence[str]) -> str:
    rest = len(agents) - MOST_ABSENT
    return ", ".join(agents[:MOST_ABSENT]) + (f" and {rest} more" if rest > 0 else "")


def uncollected_mail(
    context: Context, members: Mapping[str, Member], records: Mapping[str, Presence]
) -> Iterator[Problem]:
    from_here = Route(routing.own_address(context))
    for name, member in members.items():
        oldest = member.oldest_unread
        if not member.unread or member.state == "blocked":
            continue
        if member.state == "gone":
            cause = f"{name} is gone. Start it again, or read in its place"
        elif member.last_seen is None:
            similar = names.nearest(name, records)
            guess = f" (was {similar[0]} meant?)" if similar else ""
            cause = f"nobody has used that name{guess}. Start that agent, or read in its place"
        elif oldest and clock.now() - oldest > _UNREAD_TOO_LONG:
            cause = f"the oldest was sent {clock.ago(oldest)}. Tell {name} to read, or do so in its place"
        else:
            continue
        whose = "you unread" if name == context.agent else f"{name} unread: {cause}"
        record = records.get(name, Presence())
        if (projects := len(namesakes.one_per_project(record.places))) > 1:
            whose += f" ({projects} projects have that name, and each reads only its own)"
        nearest = record._replace(places=tuple(namesakes.meant(from_here, record.places)))
        yield Problem(
            kind="uncollected",
            agents=(name,),
            summary=f"{counted(member.unread, 'message')} for {whose}",
            command=_run_as(name, nearest, "read --all"),
        )


def dead_letters(waiting: Backlog) -> Iterator[Problem]:
    if waiting.size:
        yield Problem(
            kind="uncollected",
            agents=(),
            summary=f"{counted(waiting.size, 'message')} expired unread, and went to {names.DEAD_LETTERS}",
            command=_run_as(names.DEAD_LETTERS, Presence(), "read --all"),
        )


def _run_as(agent: str, record: Presence, arguments: str) -> str:
    if record.is_person:
        return f"mailbox {arguments} --as {names.PERSON}"
    there = [place.workspace for place in record.living_places if place.is_local]
    line = f"mailbox {arguments} --as {shlex.quote(agent)}"
    return f"cd {shlex.quote(there[0])} && {line}" if there else line
