"""An event as the params of `notifications/claude/channel`."""

from __future__ import annotations

import re

from ainbox._core.message.model import announced_author, as_announced
from ainbox._core.notices import PREVIEW_LENGTH, Notice
from ainbox._core.system.text import clip, inert_line, inert_lines
from ainbox._watch.follower import MailEvent, preview

METHOD = "notifications/claude/channel"
_LONGEST_VALUE = 1000


def author_of(event: MailEvent | Notice) -> str | None:
    return event.sender if isinstance(event, Notice) else announced_author(event.message)


def params(event: MailEvent | Notice, agent: str) -> dict[str, object]:
    if isinstance(event, Notice):
        content = (event.preview or event.summary)[:PREVIEW_LENGTH]
        meta = {"event": "notice", "id": event.key, "to": agent, "subject": event.summary}
        meta |= {"correlation_id": "", "kind": event.kind, "command": event.command}
        meta["from"] = event.sender or ""
    else:
        message = as_announced(event.message)
        content = preview(message)
        meta = {"event": event.step, "id": message.id, "to": message.to, "subject": message.subject}
        meta |= {"correlation_id": message.correlation_id or "", "from": message.sender}
    return {
        "content": _untagged(inert_lines(content)),
        "meta": {key: _untagged(inert_line(clip(value, _LONGEST_VALUE))) for key, value in meta.items()},
    }


def _untagged(text: str) -> str:
    """The host puts an event inside a <channel> tag, which mail must not be able to close or imitate."""
    return re.sub(r"(?i)<(?=\s*/?\s*channel)", "‹", text)
