"""The one thread that uses the mailbox, for every request, and what it watches."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ainbox._api import Mailbox, context_of
from ainbox._ballots.api import KIND_NAMES
from ainbox._core.errors import MailboxError, typed_errors
from ainbox._core.notices import Triggers
from ainbox._core.wait import Watcher
from ainbox._reservations.api import COLLECTION as RESERVATIONS

from . import board, rendering
from .actions import Fields
from .changes import Changes
from .looking import only_looking
from .team_mail import TeamMail

# Every step of anyone's mail leaves a receipt, so no workspace needs a watch of its own.
_COLLECTIONS = ("agents", "questions", "receipts", RESERVATIONS, *(f"{kind}s" for kind in KIND_NAMES))


class Worker:
    def __init__(self, mailbox: Mailbox) -> None:
        self.changes = Changes()
        self._mailbox = mailbox
        self._context = context_of(mailbox)
        self._mail = TeamMail(self._context)
        self._watcher = Watcher(self._context, self.changes.note)
        self._worker = ThreadPoolExecutor(1)

    def __enter__(self) -> Worker:
        """What would spoil every page fails here, in the terminal."""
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
                self._watch(self._watcher.triggers.paths)
                with only_looking(self._context):
                    shown = board.assemble(self._mailbox, self._mail, view)
                self._watch([path for run in shown.runs for path in run.watch_paths])
        except MailboxError as error:
            return rendering.page(self._context.agent, view, None, str(error)), False
        return rendering.page(self._context.agent, view, shown), True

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
