"""The project's mail and what its plugins report, in the order of time. Nothing is pulled or marked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile

from ainbox._api import Mailbox, context_of
from ainbox._core.mail import routing
from ainbox._core.mail.compose import RECIPIENTS_FIELD
from ainbox._core.mail.team_mail import Copy, Place, TeamMail, by_send, send_of
from ainbox._core.message import ids
from ainbox._core.message.model import as_announced, is_automatic, is_question, is_urgent
from ainbox._core.notices import Triggers
from ainbox._core.system import clock
from ainbox._plugins.log import LogEntry

MAIL = "mail"
_CLOCK_SKEW = timedelta(minutes=5)
# Every step of anyone's mail leaves a receipt, so no workspace needs a watch of its own.
_MAIL_COLLECTIONS = ("agents", "receipts")


class Log:
    """With an `agent`, only what that agent did or was concerned in."""

    def __init__(self, mailbox: Mailbox, agent: str | None) -> None:
        context = context_of(mailbox)
        context.check_protection()
        self.triggers = Triggers()
        """What must change before there is `news`."""
        self._mailbox = mailbox
        self._agent = agent
        # Looking at mail in the exchange takes a claim, which would hold up its recipient.
        # Nothing is decrypted, since a terminal or a pipe keeps what it is shown.
        self._mail = TeamMail(context, routing.own_project(context), with_uncollected=False, decrypts=False)
        self._began = clock.now() - _CLOCK_SKEW
        self._listed: dict[str, list[str]] = {}
        self._names: set[str] = set()
        self._missed: set[str] = set()
        self._shown: set[object] = set()

    @property
    def agents(self) -> set[str]:
        return self._mail.agents.get(self._mail.project, set())

    def past(self, since: datetime | None, limit: int | None) -> list[LogEntry]:
        """The last `limit` entries from `since` on, oldest first."""
        self._mail.refresh()
        places = self._mail.newest()
        if since:
            first = ids.file_name(since, "").removesuffix(".md")
            places = takewhile(lambda place: place[0] >= first, places)
        mail = list(islice((one for one in self._letters(places) if not since or one.at >= since), limit))
        start = mail[-1].at if len(mail) == limit else since
        reported = self._reported(start and min(start, self._began))
        entries = _in_order([*mail[::-1], *(one for one in reported if not start or one.at >= start)])
        return entries[-limit:] if limit else entries

    def news(self) -> list[LogEntry]:
        """What has come since the last call, or since `past`. Mail from afar may be older than that."""
        if not self._listed:
            self._new_places()
        self._names -= self._missed
        self._missed.clear()
        self._mail.refresh()
        return _in_order([*self._letters(self._new_places()), *self._reported(self._began)])

    def _new_places(self) -> list[Place]:
        found: dict[str, Place] = {}
        for source in self._mail.sources:
            if self._listed.get(source.key) is not source.names:
                self._listed[source.key] = source.names
                for name in set(source.names) - self._names:
                    found.setdefault(name, (name, []))[1].append(source)
        self._names.update(found)
        return [found[name] for name in sorted(found)]

    def _copies(self, places: Iterable[Place]) -> Iterator[Copy]:
        """A file that has moved on since its folder was listed is looked for again at the next change."""
        for place in places:
            if copy := next(self._mail.first_copies([place]), None):
                yield copy
            else:
                self._missed.add(place[0])

    def _letters(self, places: Iterable[Place]) -> Iterator[LogEntry]:
        """Automatic mail only repeats what its plugin reports."""
        copies = (copy for copy in self._copies(places) if not is_automatic(copy.message))
        earlier = set(self._shown)
        for alike in by_send(copies):
            message = alike[0].message
            # The copies of a broadcast may come into sight one by one.
            is_listed = RECIPIENTS_FIELD in message.fields
            key = (hash(send_of(message)), message.sent_at) if is_listed else message.id
            self._shown.add(key)
            if key not in earlier and self._is_wanted(entry := _entry_of(alike)):
                yield entry

    def _reported(self, since: datetime | None) -> list[LogEntry]:
        mailbox = self._mailbox
        answers = list(mailbox._plugins.ask("ainbox_log", (LogEntry, Triggers), mailbox=mailbox, since=since))
        triggers = [one for one in answers if isinstance(one, Triggers)]
        self.triggers = Triggers(
            collections=(*_MAIL_COLLECTIONS, *(name for one in triggers for name in one.collections)),
            paths=tuple(path for one in triggers for path in one.paths),
        )
        entries = (one for one in answers if isinstance(one, LogEntry) and (not since or one.at >= since))
        new = [one for one in entries if one not in self._shown and self._is_wanted(one)]
        self._shown.update(new)
        return new

    def _is_wanted(self, entry: LogEntry) -> bool:
        return self._agent in (None, entry.agent, *entry.to)


def _in_order(entries: list[LogEntry]) -> list[LogEntry]:
    return sorted(entries, key=lambda entry: entry.at)


def _entry_of(alike: list[Copy]) -> LogEntry:
    messages = sorted((copy.message for copy in alike), key=lambda one: (one.sent_at, one.id))
    first = as_announced(messages[0])
    listed = (name.strip() for name in first.fields.get(RECIPIENTS_FIELD, "").split(","))
    to = dict.fromkeys(
        [*(message.to for message in messages), *(one for one in listed if one[:1] not in "@")]
    )
    marks = "(urgent) " * is_urgent(first) + "(question) " * is_question(messages[0])
    return LogEntry(
        at=ids.exact_time(first.sent_at, first.id),
        kind=MAIL,
        agent=first.sender,
        text=marks + first.subject,
        id=first.id,
        to=tuple(to),
        body=first.body,
    )
