"""The process that waits for one teammate, and runs a turn when something new needs it."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial

from ainbox._api import Mailbox, context_of, trusted_mailbox
from ainbox._core.config import host_sessions
from ainbox._core.errors import BusyError, MailboxError, NotFoundError
from ainbox._core.exchange import presence
from ainbox._core.exchange.liveness import SessionState
from ainbox._core.mail import no_answer, sync
from ainbox._core.message.names import PERSON
from ainbox._core.notices import Announced, quoted
from ainbox._core.shown import mail_key
from ainbox._core.system import caches, process_tree, processes, state_files
from ainbox._core.system.text import counted
from ainbox._core.wait import Watcher
from ainbox._hosts import sessions
from ainbox._hosts.adapters.headless import Report
from ainbox._plugins.manager import Plugins
from ainbox._plugins.notices import notices_for
from ainbox._watch.notice_feed import NoticeFeed

from . import duties, environment, records, settings, turn
from .duties import Duty
from .records import State, Teammate

_REPORT_SECONDS = 300
_FAILURES = {
    "login": "is not logged in",
    "rate_limit": "has reached a rate limit",
    "untrusted": "does not trust the folder",
}


class _Halt(Exception):
    def __init__(self, state: State, why: str, remedy: str = "") -> None:
        self.state, self.why, self.remedy = state, why, remedy


def mailbox_of(teammate: Teammate, plugins: Plugins) -> Mailbox:
    """We act outside its sandbox, so like a hook we go by the settings that the user has accepted."""
    warn = partial(teammate.log, "warning")
    if mailbox := trusted_mailbox(teammate.workspace, None, teammate.name, on_warning=warn, plugins=plugins):
        return mailbox
    raise NotFoundError(f"its workspace {teammate.workspace} is gone")


def holds_session(mailbox: Mailbox, teammate: Teammate) -> bool:
    """Whether a terminal has it. Hooks also report one that the person has opened without us."""
    token = caches.short_name(teammate.session)
    return teammate.is_open or any(
        one.token == token
        and one.state != "ended"
        and processes.condition(one.process) not in (None, "ended")
        for one in presence.of(context_of(mailbox), teammate.name).sessions
    )


def sign_off(mailbox: Mailbox, teammate: Teammate) -> list[Duty]:
    """Once its processes have ended. Returns what it still owes."""
    context, owed = context_of(mailbox), []
    with context.warn_on_error("Those who wait were not told"):
        sync.sync(context, outgoing=True, incoming=True)
        owed = duties.owed(mailbox)
        duties.tell_waiters(mailbox, teammate, [*owed, *duties.of_other_features(mailbox)])
    for session in filter(None, (teammate.session, no_answer.SUPERVISOR)):
        presence.note_session(context, session, "ended", None)
    return owed


def main(folder: str, plugins: Plugins) -> None:
    process_tree.become_root()
    if teammate := records.load(folder):
        with teammate.supervising():
            if (teammate := teammate.reloaded()).state == "starting":
                _Supervisor(teammate, plugins).run()
            elif teammate.state in records.RUNNING:
                _Supervisor(teammate, plugins).halt(_Halt("killed", records.KILLED))


def _start_guard(teammate: Teammate) -> subprocess.Popen[bytes] | None:
    """A shell that runs `main` again once our end of its input closes, so that no turn outlives us.

    It has the tag, so a stop ends it. On Windows, the turn ends with us anyway.
    """
    if sys.platform == "win32":
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; exec "$@"', "guard", *teammate.supervisor_command()],
        env={**os.environ, host_sessions.TEAMMATE_VARIABLE: teammate.tag},
        stdin=subprocess.PIPE,
        start_new_session=True,
    )


class _Supervisor:
    def __init__(self, teammate: Teammate, plugins: Plugins) -> None:
        self._teammate = teammate
        self._plugins = plugins
        self._offered: set[str] = set()
        """The keys of all that a turn has been run for. A model that ignores one gets no second turn."""
        self._told: set[tuple[str, str]] = set()
        self._reported: tuple[str, float] = ("", -math.inf)

    def run(self) -> None:
        teammate = self._teammate
        try:
            teammate.supervisor = processes.mark(os.getpid())
            mailbox = mailbox_of(teammate, self._plugins)
            presence.announce(context_of(mailbox))
            self._report(mailbox, "idle")
            teammate.enter("idle")
            self._guard = _start_guard(teammate)
            while True:
                self._serve(mailbox_of(teammate, self._plugins))
        except _Halt as halt:
            self.halt(halt)
        except MailboxError as error:
            is_removed = not os.path.isdir(teammate.workspace)
            self.halt(_Halt("stopped" if is_removed else "failed", error.message, error.hint))
        except Exception as error:  # Nobody sees our output.
            self.halt(_Halt("failed", f"{type(error).__name__}: {error}"))

    def _serve(self, mailbox: Mailbox) -> None:
        """Waits for a cause, and runs one turn."""
        teammate, context = self._teammate, context_of(mailbox)
        with ExitStack() as session, Watcher(context) as watcher:
            feed = NoticeFeed(mailbox, watcher)
            checked: object = None
            keys: set[str] = set()
            owed: list[Duty] = []
            while True:
                _check_allowed()
                self._report(mailbox, "idle")
                process_tree.reap_orphans()
                feed.pull()
                notices = feed.notices()  # The same list for as long as nothing has changed.
                with context.warn_on_error("The exchange is out of reach"):
                    if notices is not None and notices is not checked:
                        keys, owed = duties.worth_a_turn(mailbox, teammate, notices), duties.owed(mailbox)
                        checked = notices
                    if self._is_due(keys, owed) and self._takes_session(mailbox, session):
                        break
                watcher.pause()
            # Whoever writes again waits anew. A report does not count, or two teammates could trade them.
            news = [one for one in notices or () if one.key in keys - self._offered]
            writers = {one.sender for one in news if one.kind == "mail" and not duties.is_report(one)}
            self._told = {(key, waiter) for key, waiter in self._told if waiter not in writers}
            self._offered |= keys
            report = self._turn(mailbox, owed)
        self._settle(mailbox_of(teammate, self._plugins), report)

    def _is_due(self, keys: set[str], owed: list[Duty]) -> bool:
        """After a new start, what it has read and still owes counts too."""
        own = {duty.key for duty in owed if duty.is_ready_task or self._is_resuming}
        return not self._offered >= keys | own

    @property
    def _is_resuming(self) -> bool:
        return bool(self._teammate.session) and not self._teammate.turns

    def _takes_session(self, mailbox: Mailbox, held: ExitStack) -> bool:
        if holds_session(mailbox, self._teammate):
            return False
        with suppress(BusyError):
            held.enter_context(self._teammate.writing_session(patience=0))
            return True
        return False

    def _turn(self, mailbox: Mailbox, owed: list[Duty]) -> Report:
        teammate, began, before = self._teammate, time.monotonic(), self._teammate.seconds

        def check() -> None:
            teammate.seconds = before + time.monotonic() - began
            _check_allowed()
            if teammate.seconds >= 60 * (minutes := settings.get(settings.MINUTES)):
                raise _limit(f"its {minutes:g} minutes", settings.MINUTES.name)
            self._report(mailbox, "working")

        if teammate.turns >= (turns := settings.get(settings.TURNS)):
            raise _limit(f"its {counted(turns, 'turn')}", settings.TURNS.name)
        check()
        task = next((duty.id for duty in owed if duty.is_ready_task), None)
        prompt = turn.prompt_for(teammate, task, has_open_work=self._is_resuming)
        self._offered |= {duty.key for duty in owed}
        teammate.turns, teammate.last_words = teammate.turns + 1, ""
        teammate.enter("working")
        teammate.log("turn", f"Turn {teammate.turns} begins.")
        report = turn.run(self._plugins, teammate, prompt, check)
        teammate.seconds = before + time.monotonic() - began
        return report

    def _settle(self, mailbox: Mailbox, report: Report) -> None:
        """Tells whoever waits in vain, once, unless another turn is due."""
        teammate, context = self._teammate, context_of(mailbox)
        for refused in report.refused:
            teammate.log("refused", refused)
        if report.failure:
            fault = _FAILURES.get(report.failure, "has failed")
            why = f"{report.host.title} {fault}: {quoted(report.error, 400)}"
            raise _Halt("failed", why, report.next_step())
        memory = state_files.load(f"{sessions.state_prefix(teammate.host, teammate.session)}.json")
        self._offered |= Announced(memory.get("announced")).keys
        refusal = (
            f"it was refused a permission for {quoted(report.refused[0], 200)}" if report.refused else ""
        )
        teammate.why, teammate.remedy = refusal, report.next_step()
        with context.warn_on_error("Those who wait were not told"):
            sync.sync(context, outgoing=True, incoming=True)
            owed = [*duties.owed(mailbox), *duties.of_other_features(mailbox)]
            new = duties.worth_a_turn(mailbox, teammate, notices_for(mailbox)) - self._offered
            has_other_news = any(not key.startswith(mail_key("")) for key in new)
            in_vain = [
                duty
                for duty in owed
                if (duty.key, duty.waiter) not in self._told
                if (duty.key not in new if duty.question else not has_other_news)
                if duty.key in self._offered or not duty.is_ready_task
            ]
            duties.tell_waiters(mailbox, teammate, in_vain)
            self._told |= {(duty.key, duty.waiter) for duty in in_vain}
        teammate.enter("idle", teammate.why, teammate.remedy)

    def halt(self, halt: _Halt) -> None:
        teammate = self._teammate
        environment.end_processes(teammate, os.getpid())
        teammate.enter(halt.state, halt.why, halt.remedy)
        teammate.log(halt.state, f"{halt.why}. {teammate.next_step}".strip())
        with suppress(MailboxError, OSError):
            mailbox = mailbox_of(teammate, self._plugins)
            if halt.state == "limit":
                with context_of(mailbox).warn_on_error("The person was not told"):
                    mailbox.send(PERSON, f"{teammate.name}: {halt.why}", teammate.next_step, now=True)
            sign_off(mailbox, teammate)

    def _report(self, mailbox: Mailbox, state: SessionState) -> None:
        """So it does not show as gone between turns, nor as idle in a host without our hooks."""
        if state != self._reported[0] or time.monotonic() - self._reported[1] > _REPORT_SECONDS:
            self._reported = state, time.monotonic()
            presence.note_session(context_of(mailbox), no_answer.SUPERVISOR, state, self._teammate.supervisor)


def _check_allowed() -> None:
    if not settings.get(settings.TEAMMATES):
        raise _Halt("stopped", "teammates were switched off")


def _limit(what: str, setting: str) -> _Halt:
    return _Halt("limit", f"it has used {what}", f"That limit is the user's setting {setting}.")
