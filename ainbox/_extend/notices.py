"""Asking every plugin what awaits an agent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from .._core.notices import Notice, Triggers

if TYPE_CHECKING:
    from .._api import Mailbox

Answer = TypeVar("Answer")
Around = Callable[[], AbstractContextManager[object]]
"""A block for each plugin, for a caller that would rather have the others' answers than one's failure."""


def notices_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> list[Notice]:
    """Oldest first."""
    return sorted(
        _answers(mailbox, "ainbox_notices", Notice, unread_mail, around), key=lambda notice: notice.at
    )


def triggers_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> Triggers:
    each = list(_answers(mailbox, "ainbox_notice_triggers", Triggers, unread_mail, around))
    return Triggers(
        paths=tuple(sorted({path for triggers in each for path in triggers.paths})),
        collections=tuple(sorted({name for triggers in each for name in triggers.collections})),
        due=min((triggers.due for triggers in each if triggers.due), default=None),
    )


def _answers(
    mailbox: Mailbox, hook: str, expected: type[Answer], unread_mail: bool, around: Around
) -> Iterator[Answer]:
    plugins = mailbox._plugins
    for plugin, answers in plugins.call(hook, around, mailbox=mailbox, unread_mail=unread_mail):
        checked = []
        with plugins.guard(plugin):
            if not all(isinstance(answer, expected) for answer in answers):
                raise TypeError(f"{hook} gave something other than {expected.__name__} objects")
            checked = list(answers)
        yield from checked
