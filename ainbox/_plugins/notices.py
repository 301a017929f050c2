"""Asking every plugin what awaits an agent."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ainbox._core.mail import sync
from ainbox._core.notices import NEXT, Notice, Triggers, count, in_order, with_name
from ainbox._core.shown import Shown

from .answers import checked
from .manager import Around, Plugin, Plugins

if TYPE_CHECKING:
    from ainbox._api import Mailbox


def notices_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> list[Notice]:
    """What to tell the agent. `unread_mail` is False for a caller that follows the mail itself."""
    found = unhandled(mailbox, unread_mail=unread_mail, around=around)
    return [notice for notice in found if notice.rank != "silent"]


def what_else_awaits(mailbox: Mailbox) -> str | None:
    """A line for a command that has found nothing of the one kind that it looks for."""
    context = mailbox._context
    with context.ignoring_errors():
        sync.pull(context)
    with context.quietly():
        if waiting := count(notices_for(mailbox, around=context.ignoring_errors)):
            return f"Something else awaits you ({waiting}): `{with_name(NEXT, context.given_name)}` shows it."
    return None


def unhandled(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> list[Notice]:
    """In order, and with the silent ones."""
    skip = "" if unread_mail else "mail"
    printed = Shown(mailbox._context, "next")
    found = asked_for(mailbox, "ainbox_notices", around, skip)
    if not mailbox._context.has_failures:  # A plugin that could not answer may still have its notices.
        printed.keep_only(notice.key for notice in found)
    return in_order(notice for notice in found if notice.key not in printed)


def asked_for(mailbox: Mailbox, hook: str, around: Around, skip: str = "") -> list[Notice]:
    plugins = mailbox._plugins
    return [
        replace(one, handling=partial(_guarded, plugins, plugin, one))
        if plugin.package and one.handling
        else one
        for plugin, notices in plugins.ask_each(hook, (Notice,), around, skip=skip, mailbox=mailbox)
        for one in notices
    ]


@contextmanager
def _guarded(plugins: Plugins, plugin: Plugin, notice: Notice) -> Iterator[Notice | None]:
    """A fault in another package's `handling` disables that plugin, and costs no other item."""
    stack, whole = ExitStack(), None
    with plugins.guard(plugin):
        if notice.handling and (given := stack.enter_context(notice.handling())) is not None:
            (whole,) = checked("handling", [[given]], (Notice,), with_fields=True)
    try:
        yield whole
    except BaseException as error:
        with plugins.guard(plugin):
            stack.__exit__(type(error), error, error.__traceback__)
        raise
    with plugins.guard(plugin):
        if not plugin.fault:
            stack.close()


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
