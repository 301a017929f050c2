"""Saving and reading checkpoints. Their numbers go on from one owner of a task to the next."""

from __future__ import annotations

from ainbox._core.errors import ConflictError, NotFoundError
from ainbox._core.message import ids
from ainbox._core.system import clock

from . import checkpoint_store, layout, send, tasks
from .checkpoint_store import Checkpoint
from .database import as_time
from .member import Member
from .messages import Intent
from .tasks import Task


def save(member: Member, task_id: str, notes: str) -> Checkpoint:
    """A repeat of the latest one, as after an uncertain save, is that one again."""
    with member.writing():
        task = _owned(member, task_id)
        digest, latest = ids.digest(task.id, notes), task.checkpoint
        if latest and checkpoint_store.request_digest(member, latest) == digest:
            checkpoint_store.restore(member, latest)
            return latest
        original, version = task.original_task_message_id, latest.version + 1 if latest else 1
        path = layout.checkpoint_file(member.db.path, member.run, original, version)
        told = _tell_lead(member, task, version, path)
        checkpoint = Checkpoint(original, version, task.id, member.agent, member.db.now, told, path)
        checkpoint_store.store(member, checkpoint, digest, _heading(member, checkpoint) + notes)
        return checkpoint


def show(member: Member, task_id: str, version: int | None) -> tuple[Checkpoint, str]:
    with member.reading():
        original = tasks.get(member, task_id).original_task_message_id
        if not (checkpoint := checkpoint_store.find(member, original, version)):
            which = "" if version is None else f" {version}"
            raise NotFoundError(f"The task {task_id} has no checkpoint{which}", "See `checkpoint list`.")
        checkpoint_store.restore(member, checkpoint)
        return checkpoint, checkpoint_store.text_of(member, checkpoint)


def listed(member: Member, task_id: str | None) -> list[Checkpoint]:
    with member.reading():
        original = None if task_id is None else tasks.get(member, task_id).original_task_message_id
        return checkpoint_store.listed(member, original)


def _owned(member: Member, task_id: str) -> Task:
    *earlier, current = tasks.chain(member, task_id)
    if current.owner_id == member.agent:
        return current
    for task in earlier:
        if task.owner_id == member.agent:
            raise tasks.handed_over_error(member, task)
    raise ConflictError(
        f"{current.owner_id!r} owns the task {task_id}", "Only its owner saves checkpoints for it."
    )


def _tell_lead(member: Member, task: Task, version: int, path: str) -> str:
    lead = member.lead()
    body = f"Checkpoint version {version} of the task {task.id}: {path}\n"
    if task.sender_id == lead:
        intent = Intent(lead, "message", body, reply_to=task.id)
    else:
        intent = Intent(lead, "message", body, thread=task.thread_id)
    return send.post(member, f"ainbox:checkpoint:{task.id}:{version}", intent).id


def _heading(member: Member, checkpoint: Checkpoint) -> str:
    facts = {
        "Run": member.run,
        "Task": checkpoint.task_id,
        "Original task": checkpoint.original_task_message_id,
        "Agent": member.agent,
        "Saved": clock.format_time(as_time(checkpoint.created_at)),
    }
    listing = "".join(f"- {name}: {value}\n" for name, value in facts.items())
    return f"# Checkpoint {checkpoint.version}\n\n{listing}\n"
