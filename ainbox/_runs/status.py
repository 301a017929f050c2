"""Open tasks and questions, in `status` and `brief`. Asking changes no timestamp."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from ainbox._core import presence
from ainbox._core.config import paths
from ainbox._core.context import Session
from ainbox._core.notices import quoted
from ainbox._core.system import clock
from ainbox._plugins import status
from ainbox._plugins.status import BriefLine, Wait

from . import checkpoint_files, checkpoint_text, leases, messages, tasks
from .command_lines import command_line
from .conversations import Entry
from .database import opened
from .known import Names
from .member import Seat
from .tasks import Task

Found = TypeVar("Found")
_PATIENCE_SECONDS = 1.0
_MOST_LINES = 10
_OPEN_RUNS = (
    "SELECT id FROM runs WHERE id NOT IN (SELECT run_id FROM ainbox_closings) ORDER BY created_at DESC"
)


def waits_and_tasks(session: Session, database: str) -> list[Wait | status.Task]:
    """Of the runs in this project, and of those with a member who uses this exchange."""
    is_here = database.startswith(os.path.join(paths.project_of(session.workspace.path), ""))

    def of_run(seat: Seat) -> Iterator[Wait | status.Task]:
        if is_here or any(name == seat.agent or presence.record_of(session, name) for name in seat.members()):
            yield from (_wait(seat, question) for question in tasks.open_questions(seat))
            yield from (_task(seat, task) for task in tasks.listed(seat) if task.is_open)

    return _in_each_run(session, database, of_run)


def brief_lines(session: Session, database: str, names: Names) -> list[BriefLine]:
    def of_run(seat: Seat) -> Iterable[BriefLine]:
        seat = seat._replace(agent=names.get(seat.run, seat.agent))
        return _lines(seat) if seat.membership(seat.agent) else ()

    return _in_each_run(session, database, of_run)


def _in_each_run(session: Session, database: str, find: Callable[[Seat], Iterable[Found]]) -> list[Found]:
    with session.carrying_on(f"Skipped the runs in {database}"), opened(database, "ro") as db:
        db.patience = _PATIENCE_SECONDS
        with db.reading():
            seats = [Seat(db, run, session.agent) for (run,) in db.execute(_OPEN_RUNS).fetchall()]
            return [found for seat in seats for found in find(seat)]
    return []


def _wait(seat: Seat, question: Entry) -> Wait:
    return Wait(
        waiter=question.sender_id,
        on=question.recipient_id,
        kind="run-question",
        id=question.id,
        what=f"an answer in the run {quoted(seat.run, 60)} to {_summary(seat, question.id)}",
        since=_time(question.created_at),
        command=_answering(seat, question),
    )


def _task(seat: Seat, task: Task) -> status.Task:
    words = ("handoff", "--task", task.id, "--to", "SUCCESSOR", "--send-key", f"handoff-{task.id}")
    return status.Task(
        id=task.id,
        owner=task.owner_id,
        given_by=task.sender_id,
        summary=task.summary,
        state=task.state,
        since=_time(task.created_at),
        active_at=_time(task.last_activity_at) if task.last_activity_at else None,
        command=_command(seat, seat.lead(), *words),
    )


def _lines(seat: Seat) -> Iterator[BriefLine]:
    me, lead = seat.agent, seat.lead()
    label = seat.db.value("SELECT label FROM runs WHERE id = ?", seat.run)
    others = [quoted(name, 60) for name in seat.members() if name not in (me, lead)]
    role = "you lead" if me == lead else f"you are a teammate of the lead {quoted(lead, 60)} in"
    more = f" and {len(others) - _MOST_LINES} more" if len(others) > _MOST_LINES else ""
    team = f", with {', '.join(others[:_MOST_LINES])}{more}" if others else ""
    text = f"{role} the run {quoted(seat.run, 60)} ({quoted(label, 80)}){team}"
    yield BriefLine(topic="role", text=text, command=_command(seat, me, "tasks", "--open"), sender=lead)
    for task in sorted(tasks.listed(seat), key=lambda task: task.owner_id != me):
        yield from _task_lines(seat, task)
    questions = tasks.open_questions(seat)
    for question in questions:
        if question.recipient_id == me:
            text = f"{quoted(question.sender_id, 60)} asked: {_summary(seat, question.id)}"
            yield BriefLine(
                topic="owed", text=text, command=_answering(seat, question), sender=question.sender_id
            )
        elif question.sender_id == me:
            text = f"you asked {quoted(question.recipient_id, 60)}: {_summary(seat, question.id)}"
            yield BriefLine(topic="awaited", text=text, command=_command(seat, me, "wait", "--timeout", "30"))
    for sender, count in leases.available_by_sender(seat).items():
        text = f"{count} from {quoted(sender, 60)} in the run {quoted(seat.run, 60)}"
        yield BriefLine(
            topic="mail", text=text, command=_command(seat, me, "inbox"), sender=sender, count=count
        )


def _task_lines(seat: Seat, task: Task) -> Iterator[BriefLine]:
    me, summary = seat.agent, quoted(task.summary, 100)
    saved = f"; checkpoint {task.checkpoint.version}" if task.checkpoint else ""
    if task.owner_id == me and task.successor_id:
        text = f"{summary} was handed to {quoted(task.successor_id, 60)}. Do no more work on it"
        yield BriefLine(topic="handoff", text=text, sender=task.sender_id)
    elif task.owner_id == me and task.is_open:
        if earlier := tasks.chain(seat, task.id)[:-1]:
            text = f"you succeed {quoted(earlier[-1].owner_id, 60)} on {quoted(earlier[0].summary, 100)}"
            yield BriefLine(topic="handoff", text=text, sender=task.sender_id)
        if task.checkpoint:
            step = checkpoint_text.next_action(checkpoint_files.text_of(seat, task.checkpoint))
            saved += f" at {quoted(task.checkpoint.path, 300)}" + (
                f" says next: {quoted(step, 200)}" if step else ""
            )
        command = _command(seat, me, "accept" if task.state == "assigned" else "packet", "--id", task.id)
        yield BriefLine(
            topic="task",
            text=f"yours ({task.state}): {summary}{saved}",
            command=command,
            sender=task.sender_id,
        )
    elif task.is_open and me in (task.sender_id, seat.lead()):
        text = f"{quoted(task.owner_id, 60)} has {task.id} ({task.state}): {summary}{saved}"
        yield BriefLine(topic="task", text=text, sender=task.sender_id)


def _answering(seat: Seat, question: Entry) -> str:
    route = ("--to", question.sender_id, "--reply-to", question.id, "--type", "answer")
    return _command(
        seat, question.recipient_id, "reply", *route, "--send-key", f"a-{question.id}", "--body", "ANSWER"
    )


def _summary(seat: Seat, message_id: str) -> str:
    return quoted(tasks.summary_of(messages.get(seat, message_id).body), 100)


def _command(seat: Seat, agent: str, *words: str) -> str:
    return command_line(seat.db.path, seat.run, agent, words)


def _time(milliseconds: int) -> datetime:
    return clock.from_epoch(milliseconds / 1000)
