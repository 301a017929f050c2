"""An agent's notices, kept up to date at next to no cost while nothing happens."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from ainbox._api import Mailbox, context_of
from ainbox._core.exchange import presence
from ainbox._core.mail import sync
from ainbox._core.notices import Notice, Triggers
from ainbox._core.wait import Watcher
from ainbox._plugins.notices import notices_for, triggers_for

_PRESENCE_SECONDS = 60


class NoticeFeed:
    """Makes `watcher` follow the plugins' triggers, and asks for notices only once one of those has fired."""

    def __init__(self, mailbox: Mailbox, watcher: Watcher, *, unread_mail: bool = True) -> None:
        self._mailbox = mailbox
        self._context = context_of(mailbox)
        self._watcher = watcher
        self._unread_mail = unread_mail
        self._stamps: list[int] | None = None
        self._notices: list[Notice] | None = None
        self._present_at = -math.inf
        watcher.follow(Triggers(mail=True))

    def look(self) -> list[Notice]:
        """Pull, and return all that awaits the agent."""
        self.pull()
        return self.notices() or []

    def pull(self) -> None:
        if time.monotonic() - self._present_at > _PRESENCE_SECONDS:
            self._present_at = time.monotonic()
            presence.announce(self._context)
        with self._context.warn_on_error("New mail was not pulled"):
            if sync.pull(self._context):
                self._stamps = None

    def notices(self) -> list[Notice] | None:
        """None until the plugins have been able to answer."""
        watcher = self._watcher
        with self._context.warn_on_error("Notices may be missing"):
            stamps = watcher.stamps()
            if stamps is None or stamps != self._stamps or watcher.seconds_until_due() <= 0:
                self._stamps = None
                old, new = watcher.triggers, triggers_for(self._mailbox, unread_mail=self._unread_mail)
                watcher.follow(replace(new, mail=True))
                self._notices = notices_for(self._mailbox, unread_mail=self._unread_mail)
                if (old.paths, old.collections) == (new.paths, new.collections):
                    self._stamps = stamps
        return self._notices
