"""`next`: wait for notices, hand out those that fit, and only then mark them as handled.

Each is held from before it is handed out until it is marked, so two callers never get the same one.
A caller that dies in between leaves it for the next.
"""

from __future__ import annotations

import math
import os
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ainbox._core.context import Context
from ainbox._core.errors import MailboxError
from ainbox._core.exchange import presence
from ainbox._core.items import Batch, Item
from ainbox._core.mail import read, sync
from ainbox._core.message import ids
from ainbox._core.notices import Notice, Triggers, count, is_plain_mail, with_name
from ainbox._core.shown import Shown, once
from ainbox._core.system import files
from ainbox._core.system.text import clip, inert_line
from ainbox._core.wait import check_not_cancelled, wait_until

from .notices import asked_for, triggers_for, unhandled

if TYPE_CHECKING:
    from ainbox._api import Mailbox

Fits = Callable[[Batch], bool]
ANYTHING = "anything new"
_MOST_ITEMS = 100
_CUT_LINE_LENGTH = 300
_LONGEST_START = 8000


class _Unwanted(Exception):
    """Thrown into the blocks of `Notice.handling`, so that they mark nothing."""


def hand_out(
    mailbox: Mailbox,
    present: Callable[[Batch], None],
    *,
    timeout: float | None,
    take: bool = False,
    fits: Fits = lambda batch: True,
    what: str = ANYTHING,
) -> Batch:
    """The batch that `present` got, or at the timeout an empty one that it did not get."""
    context = mailbox._context
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    optional = partial(_warning_of_errors, context)

    def look() -> Batch | None:
        is_last = time.monotonic() >= deadline
        sync.push_if_possible(context)
        with context.deferring(), suppress(_Unwanted), ExitStack() as held:
            read.fresh_inbox(context)
            notices = _without_silent(context, unhandled(mailbox, around=optional))
            offers = asked_for(mailbox, "ainbox_offers", optional) if take else []
            offered = {one.key for one in offers}
            notices = [one for one in notices if one.key not in offered]
            known = _known_from_hooks(context, notices)
            collector = _Collector(context, held, fits)
            if len(known) < len(notices):
                collector.add_all(notices)
                if not {one.key for one in known}.issuperset(collector.keys):
                    return collector.hand_to(present)
                if collector.keys and not (is_last or collector.more):
                    raise _Unwanted  # Another caller was quicker with all that is new.
            elif collector.add_first(offers) or is_last:
                collector.add_all(known)
            if collector.keys:
                return collector.hand_to(present)
        context.check_not_shut_out()
        return None

    def triggers() -> Triggers:
        with suppress(OSError):
            context.workspace.create()
        return replace(triggers_for(mailbox, around=optional), mail=True)

    presence.announce(context)  # It may settle the agent's name, so the first one is not deferred.
    context.is_in_next = True
    try:
        return wait_until(context, what, look, triggers, timeout) or Batch()
    finally:
        context.is_in_next = False


@contextmanager
def _warning_of_errors(context: Context) -> Iterator[None]:
    """One feature's broken store must not hide what the others have."""
    try:
        yield
    except (MailboxError, OSError) as error:
        context.warn_once(f"Something may be missing: {error}")


def _without_silent(context: Context, notices: list[Notice]) -> list[Notice]:
    for notice in notices:
        if notice.rank == "silent" and notice.handling:
            with context.warn_on_error(f"Skipped {notice.id or notice.key}"), notice.handling():
                pass
    return [notice for notice in notices if notice.rank != "silent"]


def _known_from_hooks(context: Context, notices: list[Notice]) -> list[Notice]:
    """Plain mail that a hook has shown whole. It is no reason to end a wait."""
    shown = Shown(context, "hook")
    return [one for one in notices if is_plain_mail(one) and one.key in shown]


class _Collector:
    """Fills a batch. Its notices are marked as handled when `held` ends without an exception."""

    def __init__(self, context: Context, held: ExitStack, fits: Fits) -> None:
        self.keys: list[str] = []
        self.more = 0
        self._items: list[Item] = []
        self._context = context
        self._held = held
        self._fits = fits

    def add_all(self, notices: list[Notice]) -> None:
        """One that cannot be had is an error only if there is no other to hand out."""
        failures: list[tuple[Notice, Exception]] = []
        for index, notice in enumerate(notices):
            try:
                self._add(notice, then=count(notices[index + 1 :]))
            except (MailboxError, OSError) as error:
                failures.append((notice, error))
            except _Unwanted:
                self.more = count(notices[index:])
                break
        for notice, failure in failures[:1]:
            if not self._items:
                raise failure
            self._context.warn(f"Skipped {notice.id or notice.key}: {failure}")

    def add_first(self, notices: list[Notice]) -> bool:
        return any(self._add(notice, then=0) for notice in notices)

    def hand_to(self, present: Callable[[Batch], None]) -> Batch:
        check_not_cancelled()
        present(batch := Batch(items=tuple(self._items), more=self.more))
        return batch

    def _add(self, notice: Notice, *, then: int) -> bool:
        """False if another caller has it. `then` is how many come after it."""

        def fits(item: Item) -> bool:
            return self._fits(Batch(items=(*self._items, item), more=then))

        if len(self._items) == _MOST_ITEMS:
            raise _Unwanted
        with ExitStack() as own:
            whole = own.enter_context(notice.handling() if notice.handling else once(self._context, notice))
            if whole is None:
                return False
            item = Item(
                kind=whole.kind,
                id=whole.id or whole.key,
                sender=whole.sender,
                subject=whole.summary,
                body=whole.preview if whole.body is None else whole.body,
                command=with_name(whole.command, self._context.given_name),
                _from_person=whole._from_person,
            )
            if not fits(item):
                if self._items:
                    raise _Unwanted
                item = _start_of(item, whole.where or self._save(item), fits)
            self._held.push(own.pop_all())
        self._items.append(item)
        self.keys.append(notice.key)
        return True

    def _save(self, item: Item) -> str:
        self._context.workspace.create()
        text = f"{item.subject}\n\n{item.body}"
        path = os.path.join(self._context.workspace.state, "long-items", f"{ids.digest(text)[:16]}.md")
        files.replace(path, text.encode(errors="replace"))
        return f"All of it is in {path}"


def _start_of(item: Item, where: str, fits: Callable[[Item], bool]) -> Item:
    short = replace(item, subject=clip(item.subject, _CUT_LINE_LENGTH))

    def cut(length: int) -> Item:
        return replace(short, body=f"{item.body[:length]}\n[Cut here. {inert_line(where)}]")

    too_long = bisect_left(
        range(min(len(item.body), _LONGEST_START)), True, key=lambda length: not fits(cut(length))
    )
    return cut(max(0, too_long - 1))
