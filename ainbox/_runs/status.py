"""Open tasks and questions, in `status` and `brief`. Asking changes no timestamp."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ainbox._core.config import paths
from ainbox._core.context import Context
from ainbox._core.exchange import presence
from ainbox._core.exchange.liveness import Presence
from ainbox._core.notices import NEXT, quoted
from ainbox._plugins import status
from ainbox._plugins.status import AWAITED, OWED, TEAM, UNREAD, BriefLine, Topic, Wait

from . import checkpoint_store, checkpoint_text, leases, messages, tasks
from .command_lines import command_line
from .database import as_time, peeking
from .member import Member
from .registry import Names
from .tasks import Entry, Task

Found = TypeVar("Found")
_MOST_LINES = 10
_HANDOFF = Topic(name="handoff", heading="Handoff", order=20)
_TASKS = Topic(name="task", heading="Tasks", command="mailbox status", order=30)
_OPEN_RUNS = (
    "SELECT id FROM runs WHERE id NOT IN (SELECT run_id FROM ainbox_closings) ORDER BY created_at DESC"
)


def waits_and_tasks(context: Context, database: str) -> list[Wait | status.Task]:
    """Of the runs in this project, and of those with a member who uses this exchange."""
    is_here = database.startswith(os.path.join(paths.project_of(context.workspace.path), ""))

    def of_run(member: Member) -> Iterator[Wait | status.Task]:
        if is_here or any(
            name == member.agent or presence.of(context, name) != Presence() for name in member.members()
        ):
            yield from (_wait(member, question) for question in tasks.open_questions(member))
            yield from (_task(member, task) for task in tasks.listed(member) if task.is_open)

    return _in_each_run(context, database, of_run)


def brief_lines(context: Context, database: str, names: Names) -> list[BriefLine]:
    def of_run(member: Member) -> Iterable[BriefLine]:
        member = member._replace(agent=names.get(member.run, member.agent))
        return _lines(member) if member.membership(member.agent) else ()

    return _in_each_run(context, database, of_run)


def _in_each_run(context: Context, database: str, find: Callable[[Member], Iterable[Found]]) -> list[Found]:
    with context.warn_on_error(f"Skipped the runs in {database}"), peeking(database) as db:
        members = [Member(db, run, context.agent) for (run,) in db.execute(_OPEN_RUNS).fetchall()]
        return [found for member in members for found in find(member)]
    return []


def _wait(member: Member, question: Entry) -> Wait:
    return Wait(
        waiter=question.sender_id,
        on=question.recipient_id,
        kind="run-question",
        id=question.id,
        what=f"an answer in the run {quoted(member.run, 60)} to {_summary(member, question.id)}",
        since=as_time(question.created_at),
        command=_answering(member, question),
    )


def _task(member: Member, task: Task) -> status.Task:
    words = ("handoff", "--task", task.id, "--to", "SUCCESSOR", "--send-key", f"handoff-{task.id}")
    return status.Task(
        id=task.id,
        owner=task.owner_id,
        given_by=task.sender_id,
        summary=task.summary,
        state=task.state,
        since=as_time(task.created_at),
        active_at=as_time(task.last_activity_at) if task.last_activity_at else None,
        command=_command(member, member.lead(), *words),
    )


def _lines(member: Member) -> Iterator[BriefLine]:
    me, lead = member.agent, member.lead()
    label = member.db.value("SELECT label FROM runs WHERE id = ?", member.run)
    others = [quoted(name, 60) for name in member.members() if name not in (me, lead)]
    role = "you lead" if me == lead else f"you are a teammate of the lead {quoted(lead, 60)} in"
    more = f" and {len(others) - _MOST_LINES} more" if len(others) > _MOST_LINES else ""
    team = f", with {', '.join(others[:_MOST_LINES])}{more}" if others else ""
    text = f"{role} the run {quoted(member.run, 60)} ({quoted(label, 80)}){team}"
    yield BriefLine(topic=TEAM, text=text, command=_command(member, me, "tasks", "--open"), sender=lead)
    for task in sorted(tasks.listed(member), key=lambda task: task.owner_id != me):
        yield from _task_lines(member, task)
    questions = tasks.open_questions(member)
    for question in questions:
        if question.recipient_id == me:
            text = f"{quoted(question.sender_id, 60)} asked: {_summary(member, question.id)}"
            answering = f"mailbox reply --id {question.id} --body ANSWER"
            yield BriefLine(topic=OWED, text=text, command=answering, sender=question.sender_id)
        elif question.sender_id == me:
            text = f"you asked {quoted(question.recipient_id, 60)}: {_summary(member, question.id)}"
            yield BriefLine(topic=AWAITED, text=text, command=NEXT)
    for sender, count in leases.available_by_sender(member).items():
        text = f"{count} from {quoted(sender, 60)} in the run {quoted(member.run, 60)}"
        yield BriefLine(topic=UNREAD, text=text, command=NEXT, sender=sender, count=count)


def _task_lines(member: Member, task: Task) -> Iterator[BriefLine]:
    me, summary = member.agent, quoted(task.summary, 100)
    saved = f"; checkpoint {task.checkpoint.version}" if task.checkpoint else ""
    if task.owner_id == me and task.successor_id:
        text = f"{summary} was handed to {quoted(task.successor_id, 60)}. Do no more work on it"
        yield BriefLine(topic=_HANDOFF, text=text, sender=task.sender_id)
    elif task.owner_id == me and task.is_open:
        if earlier := tasks.chain(member, task.id)[:-1]:
            text = f"you succeed {quoted(earlier[-1].owner_id, 60)} on {quoted(earlier[0].summary, 100)}"
            yield BriefLine(topic=_HANDOFF, text=text, sender=task.sender_id)
        if task.checkpoint:
            step = checkpoint_text.next_action(checkpoint_store.text_of(member, task.checkpoint))
            saved += f" at {quoted(task.checkpoint.path, 300)}" + (
                f" says next: {quoted(step, 200)}" if step else ""
            )
        command = NEXT if task.state == "assigned" else _command(member, me, "packet", "--id", task.id)
        yield BriefLine(
            topic=_TASKS,
            text=f"yours ({task.state}): {summary}{saved}",
            command=command,
            sender=task.sender_id,
        )
    elif task.is_open and me in (task.sender_id, member.lead()):
        text = f"{quoted(task.owner_id, 60)} has {task.id} ({task.state}): {summary}{saved}"
        yield BriefLine(topic=_TASKS, text=text, sender=task.sender_id)


def _answering(member: Member, question: Entry) -> str:
    route = ("--to", question.sender_id, "--reply-to", question.id, "--type", "answer")
    return _command(
        member, question.recipient_id, "reply", *route, "--send-key", f"a-{question.id}", "--body", "ANSWER"
    )


def _summary(member: Member, message_id: str) -> str:
    return quoted(tasks.summary_of(messages.get(member, message_id).body), 100)


def _command(member: Member, agent: str, *words: str) -> str:
    return command_line(member.db.path, member.run, agent, words)
