"""All that an agent needs after losing its context, within a fixed length."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.config.allowlist import Admission, everyone
from ainbox._core.context import Context
from ainbox._core.exchange import liveness, presence, questions
from ainbox._core.mail import read, routing, stand_in
from ainbox._core.mail.inbox import Inbox
from ainbox._core.message.model import announced_author, as_announced
from ainbox._core.notices import CAUTION, NEXT, quoted, size_of, with_name
from ainbox._core.system import caches, clock, files
from ainbox._core.system.text import inert_line
from ainbox._plugins.status import AWAITED, OWED, TEAM, UNREAD, BriefLine, Topic

from .questions import described

LIMIT = 2950
_MOST_LINES = 20
_MOST_AGENTS = 10
_DRAFTS = Topic(name="draft", heading="Drafts", order=90)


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


def fresh_brief(mailbox: Mailbox) -> Brief:
    """New mail is pulled, and none is marked as read."""
    context = context_of(mailbox)
    return brief_of(mailbox, read.fresh_inbox(context), LIMIT, everyone)


def brief_of(mailbox: Mailbox, inbox: Inbox, limit: int, is_admitted: Admission) -> Brief:
    context = context_of(mailbox)
    optional = partial(context.warn_on_error, "The brief has gaps")
    lines = list(mailbox._plugins.ask("ainbox_brief", (BriefLine,), optional, mailbox=mailbox))
    with optional():
        lines += [*_team(context), *_open_questions(context)]
    lines += [*_drafts(context), *_unread(context, inbox, is_admitted)]
    admitted = [line for line in lines if line.sender == context.agent or is_admitted(line.sender)]
    name = context.given_name
    return _fitted(context.agent, mailbox.workspace, [_for_name(line, name) for line in admitted], limit)


def _for_name(line: BriefLine, name: str | None) -> BriefLine:
    topic = replace(line.topic, command=with_name(line.topic.command, name))
    return replace(line, topic=topic, command=with_name(line.command, name))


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
    shown = [*lines, *rest]
    last_with = {line.command: index for index, line in enumerate(shown)}  # One call serves them all.
    once = (
        line if last_with[line.command] == index else replace(line, command="")
        for index, line in enumerate(shown)
    )
    return [inert_line(f"{topic.heading}:"), *map(_line, once)]


def _team(context: Context) -> Iterator[BriefLine]:
    parent, name = os.path.split(context.settings.shared_root.value)
    if os.path.basename(parent) == "teams":
        from urllib.parse import unquote

        yield BriefLine(topic=TEAM, text=f"you are in the team {quoted(unquote(name), 128)}")
    signs = {
        name: liveness.of(record) for name, record in presence.of_all(context).items() if not record.is_person
    }
    signs.pop(context.agent, None)
    order = sorted(
        signs, key=lambda name: (signs[name].state in ("gone", "unknown"), -(signs[name].since or 0))
    )
    listed = [
        quoted(name, 60) + ("" if signs[name].state == "unknown" else f" ({signs[name].state})")
        for name in order[:_MOST_AGENTS]
    ]
    if listed:
        more = f" and {len(order) - len(listed)} more" if len(order) > len(listed) else ""
        yield BriefLine(topic=TEAM, text=f"other agents: {', '.join(listed)}{more}")


def _open_questions(context: Context) -> Iterator[BriefLine]:
    unanswered = questions.unanswered(context.exchange)
    own = routing.OwnMail(context)
    owed = [one for one in unanswered if one.to == context.agent and own.includes(one.route)]
    awaited = [
        one for one in unanswered if one.asker == context.agent and routing.is_from_here(context, one.route)
    ]
    for one in owed[:_MOST_LINES]:
        text = f"{quoted(one.asker, 128)} asked {clock.ago(one.asked_at)}: {described(context, one)}"
        yield BriefLine(
            topic=OWED, text=text, command=f"mailbox reply --id {one.id} --body ANSWER", sender=one.asker
        )
    for one in awaited[:_MOST_LINES]:
        text = f"you asked {quoted(one.to, 128)} {clock.ago(one.asked_at)}: {described(context, one)}"
        yield BriefLine(topic=AWAITED, text=text, command=NEXT)
    yield from (BriefLine(topic=OWED, text="", sender=one.asker) for one in owed[_MOST_LINES:])
    if rest := len(awaited[_MOST_LINES:]):
        yield BriefLine(topic=AWAITED, text="", count=rest)


def _drafts(context: Context) -> Iterator[BriefLine]:
    """The latest changed first."""
    folder = context.workspace.draft
    names = [name for name in files.list_folder(folder) if not name.startswith(".")]
    for name in sorted(names, key=lambda name: -caches.change_stamp(os.path.join(folder, name))):
        path = os.path.relpath(os.path.join(folder, name), context.workspace.path)
        yield BriefLine(topic=_DRAFTS, text=quoted(path, 200))


def _unread(context: Context, inbox: Inbox, is_admitted: Admission) -> Iterator[BriefLine]:
    """The newest first."""
    names = inbox.admitted_names(is_admitted)
    for name in reversed(names[-_MOST_LINES:]):
        stored = inbox.load(name, header_only=True)
        if stored and not (
            context.is_redundant(stored.message) or stand_in.is_answered(context, stored.message)
        ):
            message = as_announced(stored.message)
            text = f"from {quoted(message.sender, 128)}: {quoted(message.subject, 100)} ({message.id})"
            yield BriefLine(topic=UNREAD, text=text, command=NEXT, sender=announced_author(message))
    if rest := len(names[:-_MOST_LINES]):
        yield BriefLine(topic=UNREAD, text="", count=rest)
