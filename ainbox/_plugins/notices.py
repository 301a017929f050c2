"""Asking every plugin what awaits an agent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from ainbox._core.notices import Notice, Triggers

if TYPE_CHECKING:
    from ainbox._api import Mailbox

Answer = TypeVar("Answer")
Around = Callable[[], AbstractContextManager[object]]
"""A block for each plugin, for a caller that would rather have the others' answers than one's failure."""


def notices_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> list[Notice]:
    """Oldest first."""
    return sorted(
        answers(mailbox, "ainbox_notices", (Notice,), around, unread_mail=unread_mail),
        key=lambda notice: notice.at,
    )


def triggers_for(mailbox: Mailbox, *, unread_mail: bool = True, around: Around = nullcontext) -> Triggers:
    each = list(answers(mailbox, "ainbox_notice_triggers", (Triggers,), around, unread_mail=unread_mail))
    return Triggers(
        paths=tuple(sorted({path for triggers in each for path in triggers.paths})),
        collections=tuple(sorted({name for triggers in each for name in triggers.collections})),
        due=min((triggers.due for triggers in each if triggers.due), default=None),
    )


def answers(
    mailbox: Mailbox,
    hook: str,
    expected: tuple[type[Answer], ...],
    around: Around = nullcontext,
    **arguments: object,
) -> Iterator[Answer]:
    plugins = mailbox._plugins
    for plugin, given in plugins.call(hook, around, mailbox=mailbox, **arguments):
        checked = []
        with plugins.guard(plugin):
            if not all(isinstance(answer, expected) for answer in given):
                kinds = " or ".join(kind.__name__ for kind in expected)
                raise TypeError(f"{hook} gave something other than {kinds} objects")
            checked = list(given)
        yield from checked
