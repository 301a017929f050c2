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
from ainbox._core.config import channel_settings
from ainbox._core.errors import NotFoundError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.exchange.records import Value
from ainbox._core.notices import Notice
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
from .state import Ledger

_QUIET_SECONDS = 1.0
_LONGEST_BURST_SECONDS = 10.0
_SIGN_SECONDS = 600.0
# Hosts show these as the user's words, so nothing in them comes from an agent.
NOTICE = (
    f"{AUTOMATIC}: something new awaits you. If it is not shown with this, run "
    "`mailbox brief`. Deal with what concerns your work, then stop; do not reply only to acknowledge."
)
LAST_NOTICE = (
    f"{NOTICE} This is the last wake-up until your user writes again, so tell them that mail will wait."
)


class Waker:
    """`process` is the mark of the host's, by which the team is to tell that the agent is there."""

    def __init__(
        self, spell: IdlePeriod, process: Value | None, plugins: Plugins, warn: Callable[[str], None]
    ) -> None:
        self._spell = spell
        self._process = process
        self._plugins = plugins
        self._warn = warn
        self._signed = -math.inf if spell.precedes_hooks else time.monotonic()
        self._there_at_launch: set[str] | None = None if spell.precedes_hooks else set()

    def wait(self) -> str | None:
        """The notice to wake the session with, or None once there will be no wake-up."""
        spell = self._spell
        spell.begin()
        try:
            while mailbox := self._open():
                with Watcher(context_of(mailbox)) as watcher:
                    if self._watch(mailbox, watcher):
                        is_last = state.is_at_limit(spell.ledger.load())
                        return LAST_NOTICE if is_last else NOTICE
            return None
        finally:
            spell.ledger.note_watching(None)

    def _watch(self, mailbox: Mailbox, watcher: Watcher) -> bool:
        """Until a wake-up is due and counted, or this is no longer the mailbox to watch."""
        spell = self._spell
        feed = NoticeFeed(mailbox, watcher)
        if self._there_at_launch is None:
            self._there_at_launch = {notice.key for notice in feed.look()}
        spell.ledger.note_watching(mailbox.agent)
        burst = _Burst()
        while _identity(self._open()) == _identity(mailbox):
            self._show_as_idle(mailbox)
            notices = feed.look()
            keys = self._reasons(mailbox, notices)
            remaining = burst.remaining(keys)
            if not keys or spell.is_suspended():
                watcher.pause()
            elif remaining > 0:
                time.sleep(remaining)
            elif spell.lasts() and spell.ledger.spend(
                mailbox.workspace, mailbox.agent, keys, {notice.key for notice in notices}
            ):
                return True
        return False

    def _reasons(self, mailbox: Mailbox, notices: list[Notice]) -> set[str]:
        if not notices or state.is_at_limit(self._spell.ledger.load()):
            return set()
        is_admitted = channel_settings.admission(context_of(mailbox).warn_once)
        return {notice.key for notice in notices if is_admitted(notice.sender)}.difference(
            self._there_at_launch or (),
            self._spell.announced(),
            state.woken_for(mailbox.workspace, mailbox.agent),
        )

    def _open(self) -> Mailbox | None:
        """None once the spell is over."""
        spell = self._spell
        return sessions.mailbox_of(spell.call, self._plugins, self._warn) if spell.lasts() else None

    def _show_as_idle(self, mailbox: Mailbox) -> None:
        if time.monotonic() - self._signed > _SIGN_SECONDS:
            self._signed = time.monotonic()
            context = context_of(mailbox)
            with context.warn_on_error("Activity was not recorded"):
                presence.note_session(context, self._spell.call.session, "idle", self._process)


class _Burst:
    """Reasons that come close upon each other."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._first = self._latest = 0.0

    def remaining(self, keys: set[str]) -> float:
        """How long to wait for more, now that these are the reasons."""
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
        # `claude -p` would wait for this hook to end.
        if host != "claude" or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1":
            run_hook(host, event, data, _run)
    finally:
        os._exit(0)


def _run(host: Host, call: Call, plugins: Plugins) -> None:
    if host.name not in _MEANS or call.moment not in ("start", "stop"):
        raise UsageError(f"{host.name} is not woken from {call.event}", "Hosts run this; you need not.")
    if not call.subagent and settings.is_on():
        _MEANS[host.name](host, call, plugins)


def _by_printing(host: Host, call: Call, plugins: Plugins) -> None:
    """The plugin's script or extension has started us, and hands the line to its host."""
    starter = processes.mark(call.process or processes.caller() or os.getppid())
    spell = IdlePeriod(host.name, call, partial(processes.condition, starter))
    if notice := Waker(spell, starter, plugins, output.warn).wait():
        output.write(notice)


def _by_queueing(host: Host, call: Call, plugins: Plugins) -> None:
    """A hook has started us, and has ended."""
    run_host = programs.find(host)
    if run_host is None:
        raise NotFoundError(
            f"`{host.name}` was not found, so it cannot be woken", f"Set {programs.variable_of(host)}."
        )
    terminals = Terminals(Ledger(host.name, call.session))
    spell = IdlePeriod(host.name, call, terminals.condition)
    if notice := Waker(spell, terminals.runner, plugins, output.warn).wait():
        run_host("queue", f"--thread={call.session}", f"--message={notice}")


_MEANS: dict[str, Callable[[Host, Call, Plugins], None]] = {
    "claude": _by_printing,
    "copilot": _by_printing,
    "codex": _by_queueing,
}
