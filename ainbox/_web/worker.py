"""The one thread that uses the mailbox, for every request, and what it watches."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, cast

from ainbox._api import Mailbox, context_of
from ainbox._ballots.api import KIND_NAMES
from ainbox._core.context import Context
from ainbox._core.errors import MailboxError, UnreachableError, typed_errors
from ainbox._core.exchange.interface import Exchange
from ainbox._core.mail.team_mail import TeamMail
from ainbox._core.notices import Triggers
from ainbox._core.wait import Watcher
from ainbox._reservations.api import COLLECTION as RESERVATIONS
from ainbox._tasks.api import COLLECTION as TASKS

from . import board, render
from .fields import Fields

_INDEXING_TURN_SECONDS = 0.1
_WRITING = ("publish", "adopt", "put", "delete", "write", "check_writable")
# Every step of anyone's mail leaves a receipt, so no workspace needs a watch of its own.
_COLLECTIONS = ("agents", "questions", "receipts", RESERVATIONS, TASKS, *(f"{kind}s" for kind in KIND_NAMES))


class Worker:
    def __init__(self, mailbox: Mailbox) -> None:
        self.changes = Changes()
        self._mailbox = mailbox
        self._context = context_of(mailbox)
        self._mail = TeamMail(self._context)
        self._watcher = Watcher(self._context, self.changes.note)
        self._worker = ThreadPoolExecutor(1)
        self._is_indexing = False

    def __enter__(self) -> Worker:
        """A fault that would break every page is raised here, so that it shows in the terminal."""
        self._context.check_protection()
        self._context.exchange.collections()
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._watcher.follow(Triggers())

    async def page(self, view: board.View) -> tuple[str, bool]:
        """The HTML, and whether it shows the team rather than a failure."""
        return await asyncio.wrap_future(self._worker.submit(self._page, view))

    async def act(self, action: Callable[[TeamMail, Mailbox, Fields], str], fields: Fields) -> str:
        """What was done, with any warnings."""
        return await asyncio.wrap_future(self._worker.submit(self._act, action, fields))

    def _page(self, view: board.View) -> tuple[str, bool]:
        try:
            with typed_errors():
                if self._watcher.follow_team():
                    self._mail = TeamMail(self._context)
                self._watch(self._watcher.triggers.paths)
                with _read_only(self._context):
                    shown = board.assemble(self._mailbox, self._mail, view)
                self._watch([path for run in shown.runs for path in run.watch_paths])
        except MailboxError as error:
            return render.page(self._context.agent, view, None, str(error)), False
        html = render.page(self._context.agent, view, shown)
        if not self._is_indexing and shown.percent_searched is None:
            self._index_later()
        return html, True

    def _index_later(self) -> None:
        """So that a thread opens at once. It is done in short turns, and requests go in between."""

        def turn() -> None:
            self._is_indexing = False
            if self._mail.index_threads(_INDEXING_TURN_SECONDS):
                self._index_later()

        with suppress(RuntimeError):  # The server has stopped.
            self._is_indexing = True
            self._worker.submit(turn)

    def _act(self, action: Callable[[TeamMail, Mailbox, Fields], str], fields: Fields) -> str:
        warnings: list[str] = []
        usual, self._context.warn = self._context.warn, warnings.append
        try:
            with typed_errors():
                return " ".join([action(self._mail, self._mailbox, fields), *warnings])
        finally:
            self._context.warn = usual
            for warning in warnings:
                usual(warning)
            self.changes.note()

    def _watch(self, paths: Sequence[str]) -> None:
        self._watcher.follow(Triggers(mail=True, collections=_COLLECTIONS, paths=tuple(paths)))


class Changes:
    """Tells the requests that are held back that the page may be out of date."""

    def __init__(self) -> None:
        self.count = 0
        self.is_closed = False
        self._waiting: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}

    def note(self) -> None:
        """From any thread."""
        self.count += 1
        for event, loop in self._waiting.copy().items():
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(event.set)

    def close(self) -> None:
        self.is_closed = True
        self.note()

    async def after(self, seen: int, longest: float) -> None:
        """Return once `count` is no longer `seen`, or after `longest` seconds."""
        event = asyncio.Event()
        self._waiting[event] = asyncio.get_running_loop()
        try:
            with suppress(asyncio.TimeoutError):
                if self.count == seen and not self.is_closed:
                    await asyncio.wait_for(event.wait(), longest)
        finally:
            del self._waiting[event]


class _ReadOnly:
    def __init__(self, inner: object) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        found = _refuse if name in _WRITING else getattr(self._inner, name)
        return _ReadOnly(found) if name == "mirror" and found else found


def _refuse(*_: object, **__: object) -> NoReturn:
    raise UnreachableError("The dashboard only looks", "An agent's next command will do it.")


@contextmanager
def _read_only(context: Context) -> Iterator[None]:
    """Showing the page must change nothing.

    Readers normally finish what is due, such as storing and mailing a ballot's outcome. They skip that when
    the exchange refuses writes, so here it does.
    """
    exchange = context.exchange
    context.exchange = cast(Exchange, _ReadOnly(exchange))
    try:
        yield
    finally:
        context.exchange = exchange
