"""What the messages of one thread say about its tasks and questions, read without their bodies."""

from __future__ import annotations

from typing import NamedTuple

from .member import Member


class Entry(NamedTuple):
    id: str
    sender_id: str
    recipient_id: str
    reply_to: str | None
    type: str
    created_at: int
    acked_at: int | None


class Conversation:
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
