"""Asking every plugin what awaits an agent."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from ainbox._core.notices import Notice, Triggers

from .manager import Around

if TYPE_CHECKING:
    from ainbox._api import Mailbox


def notices_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> list[Notice]:
    """Oldest first. `unread_mail` is False for a caller that follows the mail itself."""
    skip = "" if unread_mail else "mail"
    found = mailbox._plugins.ask("ainbox_notices", (Notice,), around, skip=skip, mailbox=mailbox)
    return sorted(found, key=lambda notice: notice.at)


def triggers_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> Triggers:
    skip = "" if unread_mail else "mail"
    plugins = mailbox._plugins
    each = list(plugins.ask("ainbox_notice_triggers", (Triggers,), around, skip=skip, mailbox=mailbox))
    return Triggers(
        paths=tuple(sorted({path for triggers in each for path in triggers.paths})),
        collections=tuple(sorted({name for triggers in each for name in triggers.collections})),
        due=min((triggers.due for triggers in each if triggers.due), default=None),
    )
