"""What a hook does at each moment of a host's session. It marks nothing as read."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ainbox._api import Mailbox, context_of, trusted_mailbox
from ainbox._core.config import host_sessions, identity, paths, trust
from ainbox._core.config.settings import FOLDER_NAME
from ainbox._core.context import Context
from ainbox._core.exchange import liveness, presence
from ainbox._core.notice_text import Layout, Told
from ainbox._core.notices import Announced, Notice, is_plain_mail
from ainbox._core.shown import Shown
from ainbox._core.system import locks, processes, state_files
from ainbox._hosts import sessions, shim
from ainbox._hosts.adapters.host import Call, Host, Moment
from ainbox._plugins.manager import Plugins

from . import blocks, edits, failures, idle, subagents, sync, wording
from .stamps import Stamp

_LOCK_SECONDS = sync.SYNC_SECONDS + 1


class HookRun:
    """One run of a hook. `reply` gives the host its answer."""

    def __init__(
        self,
        host: Host,
        call: Call,
        plugins: Plugins,
        reply: Callable[[dict[str, Any]], None],
        warn: Callable[[str], None],
    ) -> None:
        self._host = host
        self._call = call
        self._plugins = plugins
        self._reply = reply
        self._warn = warn
        self._is_first_start = False
        self._is_opening = call.moment == "start"
        prefix = sessions.state_prefix(host.name, call.subagent or call.session)
        self._memory_path = f"{prefix}.json"
        self._lock_path = f"{prefix}.lock"

    def run(self) -> None:
        call = self._call
        if call.moment == "before_shell":
            if "mailbox" in call.command and (answer := self._host.with_on_path(call, shim.folder())):
                self._reply(answer)
            return
        if call.moment == "before_edit":
            self._guard_edit()
            return
        # Tools that run side by side start their hooks together.
        with locks.locked(self._lock_path, patience=_LOCK_SECONDS):
            locks.limit_waiting_to(sync.SYNC_SECONDS / 4)  # So that the steps after it get their turn.
            stamp = Stamp(self._host.name, dict(call.payload))
            blocks.update(self._host, call, stamp, partial(self._report_block, stamp))
            if call.moment in ("blocked", "interrupt"):
                pass  # An answer could decide a permission, or start a turn.
            elif call.moment == "end":
                sessions.end(call)
                self._report_ended(state_files.load(self._memory_path).get("agent"), stamp)
            elif call.moment == "before_compaction":
                state_files.update(self._memory_path, has_forgotten=True)
            elif call.moment == "subagent_start":
                if call.is_delegation:
                    subagents.count_running(call, self._memory_path)
                if not host_sessions.is_passer_by(call.session) and (parent := self._open()):
                    self._say(wording.for_subagent(parent.agent, call.subagent or os.urandom(3).hex()))
            else:
                quiet = self._answer(stamp)
                stamp.save(event for event, moment in self._host.moments.items() if moment in quiet)
            if stamp.failures:
                failures.note(self._host.name, call.event, stamp.failures[0])

    def _answer(self, stamp: Stamp) -> tuple[Moment, ...]:
        """Returns the moments that need no answer until something changes."""
        call = self._call
        if call.moment == "start":
            self._is_first_start = sessions.begin(self._host.name, call)
        elif call.moment == "prompt" and not call.subagent and wording.is_from_user(call):
            sessions.note(call.session, prompted=time.time())
        if self._host.is_silent_at_start and self._defers_introduction():
            return ()
        self._honour_request(stamp)
        stamp.watch([trust.records_folder(), paths.global_config()])
        mailbox = self._open()
        if mailbox and not call.subagent and self._is_passer_by(mailbox, stamp):
            return ("prompt", "after_tool", "stop")
        if self._host.delegating_tool and subagents.count_running(call, self._memory_path):
            stamp.unless.append(self._host.delegating_tool)
            if mailbox:
                sync.push_only(mailbox, stamp)
            return ("after_tool",)
        if mailbox is None:
            if self._is_opening and (program := self._program_off_path()):
                self._say(f"AInbox: {wording.way_to_run(program)}")
            return ("prompt", "after_tool", "stop")
        if call.subagent:
            mailbox = self._for_given_name(mailbox)
        memory = state_files.load(self._memory_path)
        name = self._subagents_name(mailbox, memory, stamp) if call.subagent else mailbox.agent
        if name is None:
            if self._host.tells_subagents_late and call.moment == "after_tool" and not memory:
                self._say(wording.for_subagent(mailbox.agent, call.subagent or ""))
                state_files.update(self._memory_path, is_told=True)
            sync.push_only(mailbox, stamp)
            return ("prompt", "after_tool", "stop")
        given = name if call.subagent else None
        pull = not call.subagent or subagents.gets_mail_here(name, mailbox)
        if memory.get("agent") != name:
            self._report_ended(memory.get("agent"), stamp)
        state = self._state(memory)
        own, report = self._reopen_as(given, mailbox), self._reporting(state)
        notices = sync.sync_and_list(own, self._reopen_as(given, mailbox), stamp, pull=pull, then=report)
        is_all_held = self._tell(own, notices, memory, state)
        # A prompt always gets a full run: one from the user, even in mid-turn, resets the count of wake-ups.
        if state == "working":
            return ("after_tool",)
        return ("stop",) if is_all_held else ()

    def _state(self, memory: dict[str, Any]) -> liveness.SessionState:
        call = self._call
        if call.moment == "start":
            # Compaction may come in mid-turn, and Copilot starts beside its first prompt.
            goes_on = memory.get("state") == "working" and (call.is_compacted or self._is_first_start)
            return "working" if goes_on else "idle"
        if call.moment == "stop":
            return "ended" if call.subagent else "idle"
        return "working"

    def _reporting(self, state: liveness.SessionState) -> sync.Steps:
        """The step that tells the team what state this session is in."""
        call = self._call

        def report(context: Context) -> None:
            pid = call.process or processes.caller()
            presence.note_session(
                context, call.subagent or call.session, state, processes.mark(pid) if pid else None
            )

        return {"Activity was not recorded": report}

    def _defers_introduction(self) -> bool:
        """True at the start. The next hook then gives the introduction."""
        is_start = self._call.moment == "start"
        self._is_opening = bool(state_files.load(self._memory_path).get("is_unopened"))
        if is_start != self._is_opening:
            state_files.update(self._memory_path, is_unopened=is_start)
        return is_start

    def _honour_request(self, stamp: Stamp) -> None:
        folder, session = self._call.folder, self._call.subagent or self._call.session
        nearest = paths.find_workspace(os.path.realpath(folder))
        for workspace in {nearest, identity.workspace_of(os.path.realpath(folder), session)}:
            stamp.watch([trust.request_path(workspace, session)])
            trust.honour_request(workspace, session)

    def _is_passer_by(self, mailbox: Mailbox, stamp: Stamp) -> bool:
        """It also settles who the session is. One that stops passing by is introduced then."""
        call, context = self._call, context_of(mailbox)
        stamp.watch([host_sessions.binding_path(mailbox.workspace, call.session)])
        if context.settings.agent.source == FOLDER_NAME and (
            self._is_opening or not context.identity.kept_name
        ):
            presence.announce(context)  # Claims the name, before any mail is pulled for it.
        is_passing = sessions.is_passer_by(self._host, call, mailbox)
        sessions.meet(call, mailbox)
        if is_passing:
            stamp.watch([host_sessions.use_path(call.session)])
            state_files.update(self._memory_path, is_unopened=True)
            return host_sessions.is_passer_by(call.session)
        if call.moment != "stop" and state_files.load(self._memory_path).get("is_unopened"):
            state_files.update(self._memory_path, is_unopened=False)
            self._is_opening = True
        return False

    def _for_given_name(self, parent: Mailbox) -> Mailbox:
        """A subagent passes `--as`, so its workspace is that of its folder."""
        nearest = paths.find_workspace(os.path.realpath(self._call.folder))
        if nearest == parent.workspace:
            return parent
        own = trusted_mailbox(nearest, None, parent.agent, on_warning=self._warn, plugins=self._plugins)
        return own or parent

    def _tell(self, mailbox: Mailbox, notices: list[Notice], memory: dict[str, Any], state: str) -> bool:
        """Returns whether the turn may stop unasked. It answers first, so a crash only repeats a notice."""
        call, name = self._call, mailbox.agent
        own = memory if memory.get("agent") == name else {}
        announced, held = Announced(own.get("announced")), Announced(own.get("held"))
        new = announced.news(notices)
        layout = Layout(name if call.subagent else None, self._host.escaped_characters)
        memo = _ShownByHooks(context_of(mailbox), notices)

        def unheld() -> list[Notice]:
            heard = (one for one in notices if one.key in announced.keys and one.key in memo.whole)
            known = {one.key for one in heard if is_plain_mail(one)}
            return [one for one in held.news(notices) if one.key not in known]

        has_forgotten = self._is_opening or (bool(memory.get("has_forgotten")) and not call.subagent)
        if call.moment == "stop":
            if (due := unheld()) and not call.was_held:
                before = (one.key for one in due if one.key in announced.keys and one.key in memo.previewed)
                layout = layout._replace(told={key: key in memo.whole for key in before})
                memo.tell(wording.before_stopping(due, layout), self._hold)
                announced.add(due)
                held.add(due)
        elif has_forgotten and (call.is_compacted or not self._is_opening):
            memo.forget()
            memo.tell(Told(wording.after_compaction(mailbox), listed=notices), self._say)
            announced.add(notices)
            has_forgotten = False
        elif has_forgotten:
            is_taken = bool(sessions.others_named(context_of(mailbox).identity, name, call.session))
            # Copilot runs the hooks of the start and of the first prompt side by side.
            waiting = new if self._is_first_start else notices
            has_heard = len(waiting) < len(notices)
            program = self._program_off_path()
            if not has_heard:
                memo.forget()
            introduction = wording.introduction(
                name, program, is_taken=is_taken, has_heard=has_heard, waiting=waiting, layout=layout
            )
            memo.tell(introduction, self._say)
            announced.add(notices)
            has_forgotten = False
        elif new:
            memo.tell(wording.news(name, new, layout), self._say)
            announced.add(new)
        state_files.update(
            self._memory_path,
            agent=name,
            state=state,
            announced=sorted(announced.keys),
            held=sorted(held.keys),
            has_forgotten=has_forgotten,
        )
        return not unheld() and not has_forgotten

    def _program_off_path(self) -> str | None:
        return None if self._host.can_extend_path else shim.unless_on_path()

    def _report_ended(self, name: object, stamp: Stamp) -> None:
        if isinstance(name, str) and (opened := self._open()):
            sync.run_steps(context_of(self._reopen_as(name, opened)), stamp, self._reporting("ended"))

    def _report_block(self, stamp: Stamp, name: str, session: str, block: liveness.Block | None) -> None:
        if opened := self._open():
            step = partial(presence.note_block, session=session, block=block)
            sync.run_steps(
                context_of(self._reopen_as(name, opened)), stamp, {"Activity was not recorded": step}
            )

    def _guard_edit(self) -> None:
        locks.limit_waiting_to(0)
        call = self._call
        stamp = Stamp(self._host.name, dict(call.payload), idle.OF_EDITS)
        stamp.watch([trust.records_folder(), paths.global_config()])
        subagents_name = state_files.load(self._memory_path).get("agent") if call.subagent else None
        opened = self._open()
        if opened and (text := edits.refusal(opened, subagents_name or opened.agent, call, stamp)):
            self._reply(self._host.refuse(call, text))
        stamp.save([call.event], self._host.edit_tools)

    def _subagents_name(self, parent: Mailbox, memory: dict[str, Any], stamp: Stamp) -> str | None:
        if isinstance(name := memory.get("agent"), str):
            return name
        stamp.unless += subagents.NAME_MARKERS
        return subagents.name_used_in(self._call, parent)

    def _open(self) -> Mailbox | None:
        return sessions.mailbox_of(self._call, self._plugins, self._warn)

    def _reopen_as(self, name: str | None, opened: Mailbox) -> Mailbox:
        """The same workspace under `name`. Checking its trust again would take a listing of the inbox."""
        from_hook = context_of(opened).settings.from_hook
        return Mailbox(
            opened.workspace, name, on_warning=self._warn, _plugins=self._plugins, _from_hook=from_hook
        )

    def _say(self, text: str) -> None:
        self._reply(self._host.add_context(self._call, text))

    def _hold(self, text: str) -> None:
        """Every host keeps the turn going for this answer."""
        self._reply({"decision": "block", "reason": text})


class _ShownByHooks:
    """What `next` and a retraction need to know of what hooks have shown to an agent."""

    def __init__(self, context: Context, notices: list[Notice]) -> None:
        self._context = context
        self.whole, self.previewed = Shown(context, "hook"), Shown(context, "preview")
        if not context.has_failures:
            for shown in (self.whole, self.previewed):
                shown.keep_only(notice.key for notice in notices)

    def forget(self) -> None:
        """The model no longer has the texts."""
        self.whole.keep_only(())

    def tell(self, told: Told, say: Callable[[str], None]) -> None:
        """In this order, a crash can neither hide a retraction nor make `next` wait beside unseen mail."""
        self._note(self.previewed, told.listed)
        say(told.text)
        self._note(self.whole, told.whole)

    def _note(self, shown: Shown, notices: Sequence[Notice]) -> None:
        if self._context.workspace.exists():
            with self._context.ignoring_errors():
                shown.add(notice.key for notice in notices)
