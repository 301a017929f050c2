"""The lines of the brief that come from mail and presence."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ainbox._core.config.channel_settings import Admission
from ainbox._core.context import Context
from ainbox._core.exchange import liveness, presence, questions
from ainbox._core.mail.inbox import Inbox
from ainbox._core.message.model import announced_author, as_announced
from ainbox._core.notices import quoted
from ainbox._core.system import caches, clock, files
from ainbox._plugins.status import AWAITED, OWED, TEAM, UNREAD, BriefLine, Topic

from . import asks

_MOST_LINES = 20
_MOST_AGENTS = 10
_DRAFTS = Topic(name="draft", heading="Drafts", order=90)


def team(context: Context) -> Iterator[BriefLine]:
    parent, name = os.path.split(context.settings.shared_root.value)
    if os.path.basename(parent) == "teams":
        from urllib.parse import unquote

        yield BriefLine(topic=TEAM, text=f"you are in the team {quoted(unquote(name), 128)}")
    signs = {name: liveness.of(record) for name, record in presence.of_all(context).items()}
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


def open_questions(context: Context) -> Iterator[BriefLine]:
    unanswered = questions.unanswered(context.exchange)
    owed = [one for one in unanswered if one.to == context.agent]
    awaited = [one for one in unanswered if one.asker == context.agent]
    for one in owed[:_MOST_LINES]:
        text = f"{quoted(one.asker, 128)} asked {clock.ago(one.asked_at)}: {asks.described(context, one)}"
        yield BriefLine(
            topic=OWED, text=text, command=f"mailbox reply --id {one.id} --body ANSWER", sender=one.asker
        )
    for one in awaited[:_MOST_LINES]:
        text = f"you asked {quoted(one.to, 128)} {clock.ago(one.asked_at)}: {asks.described(context, one)}"
        yield BriefLine(topic=AWAITED, text=text, command=f"mailbox ask --id {one.id}")
    yield from (BriefLine(topic=OWED, text="", sender=one.asker) for one in owed[_MOST_LINES:])
    if rest := len(awaited[_MOST_LINES:]):
        yield BriefLine(topic=AWAITED, text="", count=rest)


def drafts(context: Context) -> Iterator[BriefLine]:
    """The latest changed first."""
    folder = context.workspace.draft
    names = [name for name in files.list_folder(folder) if not name.startswith(".")]
    for name in sorted(names, key=lambda name: -caches.change_stamp(os.path.join(folder, name))):
        path = os.path.relpath(os.path.join(folder, name), context.workspace.path)
        yield BriefLine(topic=_DRAFTS, text=quoted(path, 200))


def unread(inbox: Inbox, is_admitted: Admission) -> Iterator[BriefLine]:
    """The newest first."""
    names = inbox.admitted_names(is_admitted)
    for name in reversed(names[-_MOST_LINES:]):
        if stored := inbox.load(name, header_only=True):
            message = as_announced(stored.message)
            text = f"from {quoted(message.sender, 128)}: {quoted(message.subject, 100)}"
            command = f"mailbox read --id {message.id}"
            yield BriefLine(topic=UNREAD, text=text, command=command, sender=announced_author(message))
    if rest := len(names[:-_MOST_LINES]):
        yield BriefLine(topic=UNREAD, text="", count=rest)
