"""All that an agent needs after losing its context, within a fixed length."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.config.channel_settings import Admission, everyone
from ainbox._core.mail import read
from ainbox._core.mail.inbox import Inbox
from ainbox._core.notices import CAUTION, quoted, size_of
from ainbox._core.system.text import inert_line
from ainbox._plugins.notices import answers
from ainbox._plugins.status import BriefLine, Topic

from . import own_lines

LIMIT = 2950


class Section(NamedTuple):
    topic: Topic
    lines: list[BriefLine]
    more: int
    """How many things had no room."""


class Brief(NamedTuple):
    agent: str
    workspace: str
    sections: list[Section]

    def text(self) -> str:
        start = f"AInbox: your mailbox name is {quoted(self.agent, 128)}, in {quoted(self.workspace, 200)}."
        if not self.sections:
            return f"{start} Nothing awaits you."
        return "\n".join([start, CAUTION, *chain.from_iterable(map(_rendered, self.sections))])


def brief(mailbox: Mailbox) -> Brief:
    """New mail is pulled, and none is marked as read."""
    context = context_of(mailbox)
    return of_inbox(mailbox, read.fresh_inbox(context), LIMIT, everyone)


def of_inbox(mailbox: Mailbox, inbox: Inbox, limit: int, is_admitted: Admission) -> Brief:
    context = context_of(mailbox)
    optional = partial(context.warn_on_error, "The brief has gaps")
    lines = list(answers(mailbox, "ainbox_brief", (BriefLine,), optional))
    with optional():
        lines += [*own_lines.team(context), *own_lines.open_questions(context)]
    lines += [*own_lines.drafts(context), *own_lines.unread(inbox, is_admitted)]
    admitted = [line for line in lines if line.sender == context.agent or is_admitted(line.sender)]
    return _fitted(context.agent, mailbox.workspace, admitted, limit)


def _fitted(agent: str, workspace: str, lines: list[BriefLine], limit: int) -> Brief:
    """Topics take turns, so that a long one crowds out no other."""
    by_topic: dict[str, list[BriefLine]] = {}
    for line in sorted(lines, key=lambda line: line.topic.order):
        by_topic.setdefault(line.topic.name, []).append(line)
    kept: dict[str, list[BriefLine]] = {name: [] for name in by_topic}

    def current() -> Brief:
        sections = [
            Section(found[0].topic, kept[name], _count(found) - _count(kept[name]))
            for name, found in by_topic.items()
        ]
        return Brief(agent, workspace, sections)

    room = limit - size_of(current().text())
    for line in filter(None, chain.from_iterable(zip_longest(*by_topic.values()))):
        if line.text and (size := size_of(_line(line)) + 1) <= room:
            kept[line.topic.name].append(line)
            room -= size
    return current()


def _count(lines: Iterable[BriefLine]) -> int:
    return sum(line.count for line in lines)


def _line(line: BriefLine) -> str:
    return inert_line(f"- {line.text}" + (f" -> `{line.command}`" if line.command else ""))


def _rendered(section: Section) -> list[str]:
    topic, lines, more = section
    rest = [BriefLine(topic=topic, text=f"{more} more", command=topic.command)] if more else []
    return [inert_line(f"{topic.heading}:"), *map(_line, [*lines, *rest])]
