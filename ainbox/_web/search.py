"""Searching all that the page can open, through an index of its own."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.mail.compose import RECIPIENTS_FIELD
from ainbox._core.mail.sources import MailSource
from ainbox._core.mail.team_mail import TeamMail
from ainbox._core.message import ids
from ainbox._core.system import caches
from ainbox._plugins.search import Document, Source
from ainbox._runs.api import Run, RunMessages
from ainbox._search.api import search_in
from ainbox._tasks import api as tasks

from . import runs
from .conversations import LISTED, Entry, Row, Transcript

_TASK = "task:"
"""With a task's id, it stands in an address where a thread would."""


class Matches(NamedTuple):
    rows: list[Row]
    percent: int | None = None
    """How much has been searched, while the index is still being built."""


class _Mail(Source):
    def __init__(self, mail: TeamMail, source: MailSource, policy: str) -> None:
        self.key, self.folder = f"{source.key!a} {policy}", source.kind
        self._mail = mail
        self._source = source

    def stamp(self) -> int | None:
        return self._source.stamp

    def names(self) -> list[str]:
        return self._source.names

    def load(self, name: str) -> Document | None:
        if (copy := self._mail.copy(self._source, name)) is None:
            return None
        one = copy.message
        to = one.fields.get(RECIPIENTS_FIELD, one.to)
        return Document(one.id, one.sender, to, one.subject, one.body, one.sent_at, one.correlation_id, "")


class _Run(RunMessages):
    def load(self, name: str) -> Document | None:
        """The page shows only a run message's body, and names a run by its key."""
        found = super().load(name)
        return found and found._replace(subject="", run=runs.key_of(self._run))


def matches(
    mailbox: Mailbox, mail: TeamMail, team_runs: Sequence[Run], plans: Collection[str], query: str
) -> Matches:
    context = context_of(mailbox)
    policy = f"{caches.change_stamp(context.keys_folder)} {context.requires_signed}"
    sources = [
        *tasks.search_sources(mailbox, plans),
        *(_Run(run, run.lead) for run in team_runs),
        *(_Mail(mail, one, policy) for one in mail.sources),
    ]
    owner = (context.exchange.location, context.agent, context.workspace.holder)
    index = "team-" + ids.digest(*owner, mail.project)[:16]
    hits, percent = search_in(mailbox, sources, query, index=index, limit=LISTED, identity=_text_of)
    labels = {runs.key_of(run): run.label for run in team_runs}
    rows = []
    for folder, found, snippet in hits:
        opens, subject = {"thread": found.thread, "at": found.id}, found.subject
        if found.run:
            opens, subject = {"run": found.run}, f"Run: {labels[found.run]}"
        elif folder == "task":
            opens, subject = {"thread": _TASK + found.id}, f"Task {subject}"
        rows.append(Row(opens, subject, found.sender, _owner(found), found.at, snippet, anchor=found.id))
    return Matches(rows, percent)


def _text_of(found: Document) -> object:
    """Sender and recipient each have a copy, and a broadcast has more."""
    return found.run or found.thread, found.sender, found.subject, found.body.strip()


def _owner(found: Document) -> str:
    return found.recipient or "anyone"


def task_transcript(mailbox: Mailbox, plans: Collection[str], thread: str) -> Transcript | None:
    """What was searched of a task, which may be too old to be among those that the page lists."""
    for source in tasks.search_sources(mailbox, plans) if thread.startswith(_TASK) else ():
        if found := source.load(thread.removeprefix(_TASK)):
            entry = Entry(found.id, found.sender, _owner(found), found.at, found.body)
            return Transcript(f"Task {found.subject}", [entry])
    return None
