"""Searching all that the page can open, through an index of its own."""

from __future__ import annotations

from collections.abc import Sequence

from ainbox._api import Mailbox, context_of
from ainbox._core.message import ids
from ainbox._core.system import caches
from ainbox._plugins.search import Document, Source
from ainbox._runs.api import Run, RunMessages
from ainbox._search.api import search_in

from . import runs
from .conversations import LISTED, Row
from .mail_sources import MailSource
from .team_mail import TeamMail

# Sender and recipient each have a copy, and a broadcast has more.
_COPIES = 4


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
        return Document(
            one.id, one.sender, one.to, one.subject, one.body, one.sent_at, one.correlation_id, ""
        )


class _Run(RunMessages):
    def load(self, name: str) -> Document | None:
        """The page shows only a run message's body, and names a run by its key."""
        found = super().load(name)
        return found and found._replace(subject="", run=runs.key_of(self._run))


def hits(mailbox: Mailbox, mail: TeamMail, team_runs: Sequence[Run], query: str) -> list[Row]:
    context = context_of(mailbox)
    policy = f"{caches.change_stamp(context.keys_folder)} {context.requires_signed}"
    sources = [
        *(_Mail(mail, one, policy) for one in mail.sources),
        *(_Run(run, run.lead) for run in team_runs),
    ]
    index = "team-" + ids.digest(context.exchange.location, context.agent, mailbox.workspace)[:16]
    labels = {runs.key_of(run): run.label for run in team_runs}
    rows: dict[object, Row] = {}
    for _, found, snippet in search_in(mailbox, sources, query, index=index, limit=_COPIES * LISTED):
        opens = {"run": found.run} if found.run else {"thread": found.thread}
        subject = f"Run: {labels[found.run]}" if found.run else found.subject
        row = Row(opens, subject, found.sender, found.recipient, found.at, snippet, anchor=found.id)
        rows.setdefault((found.run or found.thread, found.sender, found.subject, found.body.strip()), row)
    return list(rows.values())[:LISTED]
