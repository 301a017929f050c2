"""What needs the person in charge, as notices for `watch`."""

from __future__ import annotations

import time
from contextlib import nullcontext

from ainbox._api import Mailbox, context_of
from ainbox._core.notices import Notice
from ainbox._core.system import clock
from ainbox._team import api as team

from .throttle import Throttle


class AlertFeed:
    """States depend on processes and the clock, so no trigger can replace looking again."""

    def __init__(self, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        self._throttle = Throttle()
        self._told: set[str] = set()
        self._look_at: float | None = None

    def news(self) -> list[Notice]:
        if self._throttle.seconds_to_rest() or time.monotonic() < (self._look_at or 0):
            return []
        # The first look imports every feature, which says nothing of what the next will cost.
        measuring = nullcontext() if self._look_at is None else self._throttle.working()
        self._look_at = time.monotonic() + 1
        with measuring, context_of(self._mailbox).warn_on_error("Alerts may be missing"):
            status = team.status(self._mailbox)
            self._told &= team.lasting_keys(status)
            new = [one for one in team.alerts(status) if one.key not in self._told and one.due <= time.time()]
            self._told.update(alert.key for alert in new)
            return [_notice(alert) for alert in new if not self._comes_as_mail(alert.problem)]
        return []

    def _comes_as_mail(self, problem: team.Problem) -> bool:
        """The watcher's own questions, votes and reviews are events already."""
        is_own = problem.kind == "asked" and problem.agents[-1] == self._mailbox.agent
        return is_own and problem.waits[0].kind in ("question", "run-question", "vote", "review")


def _notice(alert: team.Alert) -> Notice:
    return Notice(
        key=f"alert:{alert.key}",
        kind="alert",
        sender=None,
        summary=alert.problem.summary,
        command=alert.problem.command or "mailbox status",
        at=clock.now(),
    )
