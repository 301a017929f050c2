"""Who owns each task, and how far it is. Only handoffs are stored; the rest follows from the messages.

Every message of the type `task` is one, whichever command sent it. A handoff sends a new one, so a piece
of work is a chain of tasks, of which only the last can be open. The caller holds the transaction.
"""

from __future__ import annotations

from typing import NamedTuple

from ainbox._core.errors import ConflictError, NotFoundError
from ainbox._core.system.text import clip, with_lf

from . import checkpoint_store
from .checkpoint_store import Checkpoint
from .member import Member
from .messages import Message

OPEN_STATES = ("assigned", "accepted", "blocked")
_SUMMARY_LENGTH = 100
_START_LENGTH = 400


class Entry(NamedTuple):
    id: str
    sender_id: str
    recipient_id: str
    reply_to: str | None
    type: str
    created_at: int
    acked_at: int | None


class Conversation:
    """What the messages of one thread say about its tasks and questions, read without their bodies."""

    def __init__(self, member: Member, thread: str) -> None:
        # The + keeps SQLite from walking the whole table for the sake of its order.
        query = (
            f"SELECT {', '.join(Entry._fields)} FROM messages "
            "WHERE run_id = ? AND thread_id = ? ORDER BY +rowid"
        )
        self.entries = {row[0]: Entry(*row) for row in member.db.execute(query, member.run, thread)}
        self.task_of: dict[str, str] = {}
        """For each message that the owner of a task wrote about it, that task."""
        self.written_about: dict[str, list[Entry]] = {}
        """The same, by task."""
        self.unanswered: dict[str, Entry] = {}
        self.last_activity: dict[str, int] = {}
        self._descends_from: dict[str, Entry] = {}
        self._latest_task: dict[str, Entry] = {}
        for entry in self.entries.values():
            self._attribute(entry)
            self._follow_questions(entry)
            self._note_activity(entry.sender_id, entry.created_at)
            self._note_activity(entry.recipient_id, entry.acked_at or 0)

    def _attribute(self, entry: Entry) -> None:
        """A message is about the task that its chain of replies leads to, or else its sender's latest."""
        task = self._descends_from.get(entry.reply_to or "")
        if task is None or task.recipient_id != entry.sender_id:
            about = self._latest_task.get(entry.sender_id)
        else:
            about = task
        if about:
            self.task_of[entry.id] = about.id
            self.written_about.setdefault(about.id, []).append(entry)
        if entry.type == "task":
            self._descends_from[entry.id] = self._latest_task[entry.recipient_id] = entry
        elif origin := about or task:
            self._descends_from[entry.id] = origin

    def _follow_questions(self, entry: Entry) -> None:
        if entry.type == "question":
            self.unanswered[entry.id] = entry
        elif entry.type == "answer":
            parent = self.entries.get(entry.reply_to or "")
            if parent and parent.type == "question":
                self.unanswered.pop(parent.id, None)
            else:  # It names no question, so it answers whatever its recipient has asked here.
                asked = self.unanswered.items()
                self.unanswered = {id: one for id, one in asked if one.sender_id != entry.recipient_id}

    def _note_activity(self, agent: str, moment: int) -> None:
        self.last_activity[agent] = max(moment, self.last_activity.get(agent, 0))


class Task(NamedTuple):
    id: str
    original_task_message_id: str
    thread_id: str
    summary: str
    sender_id: str
    owner_id: str
    state: str
    created_at: int
    last_activity_at: int | None
    """When the owner last did anything in this run."""
    question_id: str | None
    result_id: str | None
    successor_id: str | None
    successor_task_id: str | None
    checkpoint: Checkpoint | None

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    def quiet_seconds(self, now: int) -> int | None:
        since = max(self.created_at, self.last_activity_at or 0)
        return max(0, now - since) // 1000 if self.is_open else None


def listed(member: Member, owner: str | None = None) -> list[Task]:
    """Oldest first."""
    if owner is None:
        return _select(member, "1")
    return _select(member, "recipient_id = ?", owner)


def get(member: Member, id: str) -> Task:
    if found := _select(member, "id = ?", id):
        return found[0]
    raise NotFoundError(f"There is no task {clip(id)!r} in this run", "`tasks` lists them.")


def get_unless_handed_over(member: Member, id: str) -> Task:
    if (task := get(member, id)).state == "reassigned":
        raise handed_over_error(member, task)
    return task


def chain(member: Member, id: str) -> list[Task]:
    """From the original of the task `id` to the one that counts now."""
    links = [get(member, get(member, id).original_task_message_id)]
    while (following := links[-1].successor_task_id) and all(link.id != following for link in links):
        links.append(get(member, following))
    return links


def handed_over_error(member: Member, task: Task) -> ConflictError:
    return ConflictError(
        f"The task {task.id} was handed over, and {chain(member, task.id)[-1].owner_id!r} owns it now",
        "Stop work on it. What the successor should know goes in a `send --type message`.",
    )


def check_result(member: Member, result: Message) -> None:
    """Refuse a result, stored but not committed, for a task that its sender has lost."""
    if not member.db.value("SELECT 1 FROM ainbox_handoffs WHERE run_id = ?", member.run):
        return
    if about := Conversation(member, result.thread_id).task_of.get(result.id):
        candidates = [get(member, about)]
    else:  # Outside its tasks' threads, it can be about any that the sender has not finished.
        own = listed(member, member.agent)
        candidates = [task for task in own if task.is_open] or own[-1:]
    if candidates and candidates[0].state == "reassigned":
        raise handed_over_error(member, candidates[0])


def open_questions(member: Member) -> list[Entry]:
    """Those without an answer, unless the task that they are about has ended."""
    ended = {task.id for task in listed(member) if not task.is_open}
    query = "SELECT DISTINCT thread_id FROM messages WHERE run_id = ? AND type = 'question'"
    conversations = (
        Conversation(member, thread) for (thread,) in member.db.execute(query, member.run).fetchall()
    )
    questions = [
        question
        for conversation in conversations
        for question in conversation.unanswered.values()
        if conversation.task_of.get(question.id) not in ended
    ]
    return sorted(questions, key=lambda question: question.created_at)


def summary_of(body: str) -> str:
    return clip(
        with_lf(body[:_START_LENGTH]).lstrip("\ufeff# \t\n").partition("\n")[0].strip(), _SUMMARY_LENGTH
    )


def headline(message: Message) -> str:
    return f"{message.type} in the run {message.run_id}: {summary_of(message.body)}"


def _select(member: Member, condition: str, *values: object) -> list[Task]:
    query = (
        f"SELECT id, thread_id, substr(body, 1, {_START_LENGTH}) FROM messages "
        f"WHERE run_id = ? AND type = 'task' AND {condition} ORDER BY +rowid"
    )
    rows = member.db.execute(query, member.run, *values).fetchall()
    conversations = {thread: Conversation(member, thread) for thread in {row[1] for row in rows}}
    return [_derive(member, id, thread, start, conversations[thread]) for id, thread, start in rows]


def _derive(member: Member, id: str, thread: str, start: str, conversation: Conversation) -> Task:
    db, entry = member.db, conversation.entries[id]
    handoff = "FROM ainbox_handoffs WHERE run_id = ? AND"
    original = db.value(f"SELECT original_id {handoff} message_id = ?", member.run, id) or id
    following = conversation.entries.get(
        db.value(f"SELECT message_id {handoff} replaced_id = ?", member.run, id)
    )
    written = conversation.written_about.get(id, [])
    result = next((one.id for one in reversed(written) if one.type == "result"), None)
    question = next((one.id for one in written if one.id in conversation.unanswered), None)
    if following or result:
        state = "reassigned" if following else "done"
    elif question:
        state = "blocked"
    else:
        state = "assigned" if entry.acked_at is None else "accepted"
    noted = member.active_at(entry.recipient_id)
    return Task(
        id=id,
        original_task_message_id=original,
        thread_id=thread,
        summary=summary_of(start),
        sender_id=entry.sender_id,
        owner_id=entry.recipient_id,
        state=state,
        created_at=entry.created_at,
        last_activity_at=max(noted, conversation.last_activity[entry.recipient_id]) or None,
        question_id=question if state == "blocked" else None,
        result_id=result,
        successor_id=following.recipient_id if following else None,
        successor_task_id=following.id if following else None,
        checkpoint=checkpoint_store.find(member, original),
    )
