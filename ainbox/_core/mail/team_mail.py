"""The team's mail, for the dashboard and `log`: one's own, and that in the workspaces on this machine.

Anyone who can write to the exchange can name a folder there, so a workspace counts only if this user has
used it, and no link is followed out of it. File names start with the time, so the newest mail is found
without reading the rest.
"""

from __future__ import annotations

import heapq
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy as shallow_copy
from dataclasses import replace
from itertools import groupby, islice, repeat
from operator import itemgetter
from typing import NamedTuple

from ainbox._core.config import kept, trust
from ainbox._core.context import Context
from ainbox._core.exchange import namesakes, presence
from ainbox._core.message.model import SEALED_SUBJECT, Message, file_name, is_expired, is_sealed, thread_of
from ainbox._core.message.storage import Stored

from . import decrypt, threads
from .compose import RECIPIENTS_FIELD
from .sources import Folder, MailSource, Uncollected
from .workspace import Workspace

# Of the copies of a message, the first in this order says how far it has come.
_STATES = {
    "archive": "read",
    "inbox": "unread",
    "exchange": "unread",
    "sent": "sent",
    "outbox": "queued",
    "kept": "sent",
}
# In the order that mail moves, so that a message on its way is seen in one of them.
_MOVES = ("outbox", "sent", "exchange", "inbox", "archive", "kept")
_MOST_UNREAD = 1000
_MOST_SCANNED = 3000
_SCANNED_AT_ONCE = 200

Place = tuple[str, list[MailSource]]
"""The name of a message's file, and the sources that have it."""


class Copy(NamedTuple):
    message: Message
    state: str
    is_for_me: bool
    """Unread, and where the person can mark it as read."""


class Excerpt(NamedTuple):
    """A stretch of a thread."""

    copies: list[Copy]
    earlier: str
    """The id of the message before it, if there is one."""
    later: str


def send_of(message: Message) -> tuple[object, ...]:
    """The same for the copies of a broadcast. A seal hides their text and the list of recipients."""
    start = (message.sender, thread_of(message), message.signature)
    if RECIPIENTS_FIELD in message.fields:
        return *start, message.subject, message.body, message.fields[RECIPIENTS_FIELD]
    return *start, message.sent_at if _is_unopened(message) else message.id


def by_send(copies: Iterable[Copy]) -> Iterator[list[Copy]]:
    """The copies of each broadcast together. Give them by time, in either direction."""
    pending: deque[tuple[object, list[Copy]]] = deque()
    latest: dict[object, list[Copy]] = {}
    for copy in copies:
        message, key = copy.message, send_of(copy.message)
        while pending and _is_complete(pending[0][1], message):
            oldest, alike = pending.popleft()
            if latest.get(oldest) is alike:
                del latest[oldest]
            yield alike
        alike = latest.get(key, [])
        if alike and _is_complete(alike, message):
            alike = []
        if not alike or _recipient(message) in (_recipient(one.message) for one in alike):
            pending.append((key, alike := []))
            latest[key] = alike
        alike.append(copy)
    yield from (alike for _, alike in pending)


def _is_complete(alike: list[Copy], following: Message) -> bool:
    """Copies are stamped a microsecond apart."""
    last = alike[-1].message
    may_have_more = RECIPIENTS_FIELD in last.fields or _is_unopened(last)
    return not may_have_more or abs((following.sent_at - last.sent_at).total_seconds()) > 1


def _is_unopened(message: Message) -> bool:
    return message.encrypted and message.subject == SEALED_SUBJECT


def _recipient(message: Message) -> tuple[str, str]:
    return message.to, message._route.destination


class TeamMail:
    """With a `project`, the folders of other projects are never opened."""

    def __init__(
        self, context: Context, project: str = "", *, with_uncollected: bool = True, decrypts: bool = True
    ) -> None:
        self.sources: list[MailSource] = []
        self.project = project
        """As in the routes of mail. Empty for all."""
        self.agents: dict[str, set[str]] = {}
        """The names that each project has."""
        self._context = context
        self._decrypts = decrypts
        self._uncollected = [Uncollected(context)] * with_uncollected
        self._folders: dict[str, list[Folder]] = {}
        self._threads: dict[str, tuple[str, bool]] = {}

    def refresh(self) -> None:
        workspaces = self._workspaces()
        found = {path: self._folders.get(path) or self._open(path, of) for path, of in workspaces.items()}
        for project in filter(self._includes, filter(str.isalnum, self.agents)):
            path = kept.mail_folder(project)
            found[path] = self._folders.get(path) or [Folder(self._context, path, project, "kept")]
        self._folders = found
        sources: list[MailSource] = [*self._uncollected, *(one for some in found.values() for one in some)]
        for source in sorted(sources, key=lambda source: _MOVES.index(source.kind)):
            source.refresh()
        self.sources = sorted(sources, key=lambda source: list(_STATES).index(source.kind))

    def of_project(self, project: str) -> TeamMail:
        """The part of the last `refresh` that is one project's. With an empty `project`, all of it."""
        part = shallow_copy(self)
        part.project = project
        part.sources = [source for source in self.sources if source.is_own or part._includes(source.project)]
        return part

    def _includes(self, project: str) -> bool:
        return not (project and self.project) or project == self.project

    def newest(self) -> Iterator[Place]:
        """Every message, the latest first."""
        named = (zip(reversed(source.names), repeat(source)) for source in self.sources)
        for name, pairs in groupby(heapq.merge(*named, key=itemgetter(0), reverse=True), itemgetter(0)):
            yield name, [source for _, source in pairs]

    def recent_threads(self) -> Iterator[tuple[str, list[Place]]]:
        """The latest to have had a message first, each with its latest messages, newest first."""
        newest, scanned, previous = self.newest(), 0, ""
        found: dict[str, list[Place]] = {}
        while scanned < _MOST_SCANNED and (places := list(islice(newest, _SCANNED_AT_ONCE))):
            known = len(found)
            for place in places:
                thread, may_be_broadcast = self._thread_at(place)
                scanned += not (may_be_broadcast and thread == previous)
                found.setdefault(previous := thread, []).append(place)
            yield from list(found.items())[known:]

    def _thread_at(self, place: Place) -> tuple[str, bool]:
        name, sources = place
        if name not in self._threads:
            headers = filter(None, (source.load(name, header_only=True) for source in sources))
            if (stored := next(headers, None)) is None:
                return "", False
            message = stored.message
            self._threads[name] = thread_of(message), RECIPIENTS_FIELD in message.fields or is_sealed(message)
        return self._threads[name]

    def index_threads(self, seconds: float) -> bool:
        """Prepare for opening a thread, for about so long. Returns whether more is left to do."""
        end = time.monotonic() + seconds
        for source in self.sources:
            if not source.is_indexed and time.monotonic() > end:
                return True
            source.in_thread("")
        return False

    def unread(self) -> list[Message]:
        """The person's, newest first."""
        found = {
            copy.message.id: copy.message
            for source in self.sources
            if source.is_own and _STATES[source.kind] == "unread"
            for name in source.names[-_MOST_UNREAD:]
            if (header := source.load(name, header_only=True))
            and header.message.to == self._context.agent
            and (copy := self.copy(source, name))
        }
        return sorted(found.values(), key=lambda message: (message.sent_at, message.id), reverse=True)

    def first_copies(self, places: Iterable[Place]) -> Iterator[Copy]:
        """Of each message that may be shown, the copy that has come furthest."""
        for name, sources in places:
            yield from islice(filter(None, (self.copy(source, name) for source in sources)), 1)

    def thread(self, thread: str, limit: int, until: str = "") -> list[Copy]:
        """Its last `limit` messages up to the one with the id `until`, in order. A broadcast counts once."""
        return self.excerpt(thread, limit, until, 0).copies

    def excerpt(self, thread: str, limit: int, around: str, following: int) -> Excerpt:
        """The same, going on for `following` messages after the one with the id `around`."""
        found: dict[str, list[MailSource]] = {}
        for source in self.sources:
            for name in source.in_thread(thread):
                found.setdefault(name, []).append(source)
        places = sorted(found.items(), key=itemgetter(0))

        def sends(part: Iterable[Place], most: int) -> tuple[list[Copy], str]:
            members = (copy for copy in self.first_copies(part) if thread_of(copy.message) == thread)
            groups = list(islice(by_send(members), most + 1))
            copies = [copy for alike in groups[:most] for copy in alike]
            return copies, "".join(alike[0].message.id for alike in groups[most:])

        ending, later = f"_{around}.md", ""
        if starts := [number for number, (name, _) in enumerate(places) if name.endswith(ending)]:
            copies, later = sends(places[starts[0] :], following + 1)
            if later:
                last = max(file_name(copy.message) for copy in copies)
                places = [place for place in places if place[0] <= last]
        copies, earlier = sends(reversed(places), limit)
        by_id = {copy.message.id: copy for copy in copies}
        ordered = threads.in_order({id: copy.message for id, copy in by_id.items()})
        return Excerpt([by_id[message.id] for message in ordered], earlier, later)

    def message(self, thread: str, id: str) -> Copy | None:
        places = ((name, [source]) for source in self.sources if (name := source.name_of(id)))
        copies = self.first_copies(places)
        return next((one for one in copies if (one.message.id, thread_of(one.message)) == (id, thread)), None)

    def copy(self, source: MailSource, name: str) -> Copy | None:
        """Verified and decrypted as by the person's `read`, but a refused message is not moved."""
        context, stored = self._context, source.load(name)
        if stored is None or self._is_withheld(source, stored):
            return None
        if is_sealed(stored.message) and not self._decrypts:
            status = decrypt.verdict_on(context, stored.message).status
            header = replace(
                stored.message, subject=SEALED_SUBJECT, body="", encrypted=True, signature=status
            )
            shown: Stored | None = stored._replace(message=header)
        else:
            shown = decrypt.decrypt_and_verify(context, stored._replace(place=""))
        if shown is None:
            return None
        state = _STATES[source.kind]
        if state == "sent" and is_expired(stored.message):
            state = "expired"
        return Copy(
            shown.message, state, state == "unread" and source.is_own and stored.message.to == context.agent
        )

    def _is_withheld(self, source: MailSource, stored: Stored) -> bool:
        context, message = self._context, stored.message
        if source.kind not in ("archive", "sent", "kept") and is_expired(message):
            return True
        if self.project not in ("", source.project) and not self._is_of_project(message):
            return True
        is_own_letter = source.kind in ("outbox", "sent") and message.sender == context.agent
        if not context.requires_signed or source.kind == "archive" or is_own_letter:
            return False
        return decrypt.is_refused(context, message, decrypt.verdict_on(context, message))

    def _is_of_project(self, message: Message) -> bool:
        origin, destination = (namesakes.parse(address).project for address in message._route)
        agents = self.agents.get(self.project, ())
        if message.sender in agents:
            return origin in ("", self.project)
        if destination in self.agents:
            return destination == self.project
        has_nearer = origin != self.project and message.to in self.agents.get(origin, ())
        return message.to in agents and not has_nearer

    def _workspaces(self) -> dict[str, str]:
        """The project of each."""
        context, own = self._context, namesakes.address_of(self._context.identity).project
        found = {context.workspace.holder: "" if context.is_person else own}
        self.agents = {own: set()}
        for agent, record in presence.of_all(context).items():
            for place in record.places:
                path, project = (
                    place.workspace,
                    "" if place.is_person else namesakes.address_at(place).project,
                )
                self.agents.setdefault(project, set()).add(agent)
                is_wanted = path not in found and self._includes(project) and place.is_local
                if is_wanted and (path in self._folders or trust.settings_of(path) is not None):
                    found[path] = project
        self.agents.pop("", None)
        return found

    def _open(self, path: str, project: str) -> list[Folder]:
        workspace = Workspace(path)
        is_own = workspace.mailbox == self._context.workspace.mailbox
        is_inside = os.path.realpath(workspace.mailbox).startswith(inside := os.path.join(path, ""))
        return [
            Folder(self._context, folder, project)
            for folder in workspace.message_folders
            if is_own
            or (os.path.realpath(folder).startswith(inside) if os.path.islink(folder) else is_inside)
        ]
