"""Asking every plugin what awaits an agent."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from ainbox._core.notices import Notice, Triggers, in_order
from ainbox._core.shown import Shown

from .manager import Around

if TYPE_CHECKING:
    from ainbox._api import Mailbox


def notices_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> list[Notice]:
    """What to tell the agent. `unread_mail` is False for a caller that follows the mail itself."""
    found = unhandled(mailbox, unread_mail=unread_mail, around=around)
    return [notice for notice in found if notice.rank != "silent"]


def unhandled(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> list[Notice]:
    """In order, and with the silent ones."""
    skip = "" if unread_mail else "mail"
    printed = Shown(mailbox._context, "next")
    found = list(mailbox._plugins.ask("ainbox_notices", (Notice,), around, skip=skip, mailbox=mailbox))
    if not mailbox._context.has_failures:  # A plugin that could not answer may still have its notices.
        printed.keep_only(notice.key for notice in found)
    return in_order(notice for notice in found if notice.key not in printed)


def triggers_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> Triggers:
    skip = "" if unread_mail else "mail"
    plugins = mailbox._plugins
    each = list(plugins.ask("ainbox_notice_triggers", (Triggers,), around, skip=skip, mailbox=mailbox))
    each.append(Triggers(paths=(Shown(mailbox._context, "next").folder,)))
    return Triggers(
        paths=tuple(sorted({path for triggers in each for path in triggers.paths})),
        collections=tuple(sorted({name for triggers in each for name in triggers.collections})),
        due=min((triggers.due for triggers in each if triggers.due), default=None),
    )
