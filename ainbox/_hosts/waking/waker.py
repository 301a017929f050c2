"""`mailbox waker`: it waits beside an idle session, and wakes it when there is a new notice."""

from __future__ import annotations

import gc
import math
import os
import time
from collections.abc import Callable
from functools import partial

from ainbox._api import Mailbox, context_of
from ainbox._cli import output
from ainbox._core.config import allowlist, host_sessions
from ainbox._core.errors import NotFoundError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.notices import Notice, author_of
from ainbox._core.system import processes
from ainbox._core.wait import Watcher
from ainbox._hosts import programs, sessions
from ainbox._hosts.adapters.host import Call, Host
from ainbox._hosts.hooks import idle
from ainbox._hosts.hooks.run import run as run_hook
from ainbox._hosts.hooks.wording import AUTOMATIC
from ainbox._plugins.manager import Plugins
from ainbox._watch.notice_feed import NoticeFeed

from . import settings, state
from .codex import Terminals
from .idle_period import IdlePeriod
from .state import WakerState

_QUIET_SECONDS = 1.0
_LONGEST_BURST_SECONDS = 10.0
_REPORT_SECONDS = 600.0
# Hosts show these as the user's words, so nothing in them comes from an agent.
NOTICE = (
    f"{AUTOMATIC}: something new awaits you. If it is not shown with this, run `mailbox next --timeout 0`. "
    "Deal with what concerns your work, then stop; do not reply only to acknowledge."
)
LAST_NOTICE = (
    f"{NOTICE} This is the last wake-up until your user writes again, so tell them that mail will wait."
)


class Waker:
    """`process` is the host's. While it runs, `status` shows the agent as idle."""

    def __init__(
        self,
        period: IdlePeriod,
        process: processes.Mark | None,
        plugins: Plugins,
        warn: Callable[[str], None],
    ) -> None:
        self._period = period
        self._process = process
        self._plugins = plugins
        self._warn = warn
        self._reported_at = -math.inf if period.precedes_hooks else time.monotonic()
        self._keys_at_launch: set[str] | None = None if period.precedes_hooks else set()

    def wait(self) -> str | None:
        """The notice to wake the session with, or None once there will be no wake-up."""
        period = self._period
        period.begin()
        try:
            while mailbox := self._open():
                with Watcher(context_of(mailbox)) as watcher:
                    if self._watch(mailbox, watcher):
                        is_last = state.is_at_limit(period.waker_state.load())
                        return LAST_NOTICE if is_last else NOTICE
            return None
        finally:
            period.waker_state.note_watching(None)

    def _watch(self, mailbox: Mailbox, watcher: Watcher) -> bool:
        """True once a wake-up is due and counted. False if the session goes on, or changes its mailbox."""
        period = self._period
        feed = NoticeFeed(mailbox, watcher)
        if self._keys_at_launch is None:
            self._keys_at_launch = {notice.key for notice in feed.look()}
        period.waker_state.note_watching(mailbox.agent)
        burst = _Burst()
        while _identity(self._open()) == _identity(mailbox):
            self._show_as_idle(mailbox)
            notices = feed.look()
            keys = self._new_keys(mailbox, notices)
            remaining = burst.remaining(keys)
            if not keys or period.is_suspended():
                watcher.pause()
            elif remaining > 0:
                time.sleep(remaining)
            elif period.lasts() and period.waker_state.count_wake_up(
                mailbox.workspace, mailbox.agent, keys, {notice.key for notice in notices}
            ):
                return True
        return False

    def _new_keys(self, mailbox: Mailbox, notices: list[Notice]) -> set[str]:
        if not notices or state.is_at_limit(self._period.waker_state.load()):
            return set()
        is_admitted = allowlist.admission(context_of(mailbox).warn_once)
        return {notice.key for notice in notices if is_admitted(author_of(notice))}.difference(
            self._keys_at_launch or (),
            self._period.announced(),
            state.woken_for(mailbox.workspace, mailbox.agent),
        )

    def _open(self) -> Mailbox | None:
        """None once the period is over."""
        period = self._period
        if not period.lasts() or host_sessions.is_passer_by(period.call.session):
            return None
        return sessions.mailbox_of(period.call, self._plugins, self._warn)

    def _show_as_idle(self, mailbox: Mailbox) -> None:
        if time.monotonic() - self._reported_at > _REPORT_SECONDS:
            self._reported_at = time.monotonic()
            context = context_of(mailbox)
            with context.warn_on_error("Activity was not recorded"):
                presence.note_session(context, self._period.call.session, "idle", self._process)


class _Burst:
    """Notices that come in quick succession get one wake-up."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._first = self._latest = 0.0

    def remaining(self, keys: set[str]) -> float:
        """The seconds to wait for more, given the keys of the new notices."""
        now = time.monotonic()
        if not self._keys:
            self._first = now
        if keys - self._keys:
            self._latest = now
        self._keys = keys
        return min(self._latest + _QUIET_SECONDS, self._first + _LONGEST_BURST_SECONDS) - now


def _identity(mailbox: Mailbox | None) -> tuple[str, str, str] | None:
    if mailbox is None:
        return None
    return mailbox.workspace, mailbox.agent, context_of(mailbox).settings.shared_root.value


def main(host: str, event: str) -> None:
    """Ends the process, always with status 0. Only a wake-up prints to stdout."""
    try:
        gc.enable()
        data = idle.read_input()
        if not idle.is_switched_off():
            run_hook(host, event, data, _run)
    finally:
        os._exit(0)


def _run(host: Host, call: Call, plugins: Plugins) -> None:
    if host.waking is None or call.moment not in ("start", "stop"):
        raise UsageError(f"{host.name} is not woken from {call.event}", "Hosts run this; you need not.")
    is_supervised = os.environ.get(host_sessions.TEAMMATE_VARIABLE)
    if not (call.subagent or is_supervised) and settings.is_on() and host.may_wait_beside(call):
        (_by_queueing if host.waking == "queued" else _from_plugin)(host, call, plugins)


def _from_plugin(host: Host, call: Call, plugins: Plugins) -> None:
    """The plugin's script or extension has started us. If we print the line, it hands that to its host."""
    starter = processes.mark(call.process or processes.caller() or os.getppid())
    period = IdlePeriod(host.name, call, partial(processes.condition, starter))
    if notice := Waker(period, starter, plugins, output.warn).wait():
        if host.waking == "sent":
            host.send_notice(call, notice)
        else:
            output.write(notice)


def _by_queueing(host: Host, call: Call, plugins: Plugins) -> None:
    """The hook that started us has ended, so the notice goes in through `codex queue`."""
    run_host = programs.find(host)
    if run_host is None:
        raise NotFoundError(
            f"`{host.name}` was not found, so it cannot be woken", f"Set {programs.variable_of(host)}."
        )
    terminals = Terminals(WakerState(host.name, call.session))
    period = IdlePeriod(host.name, call, terminals.condition)
    if notice := Waker(period, terminals.runner, plugins, output.warn).wait():
        run_host("queue", f"--thread={call.session}", f"--message={notice}")
