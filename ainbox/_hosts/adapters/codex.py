"""Codex CLI."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any, ClassVar

from ainbox._core.errors import MailboxError
from ainbox._core.system import files
from ainbox._hosts.programs import PATIENCE_SECONDS, environment_for
from ainbox._plugins.checks import Removal
from ainbox._version import __version__

from .host import (
    MARKETPLACE,
    PLUGINS,
    Call,
    Harmless,
    Host,
    Installed,
    Moment,
    Permission,
    Run,
    count_in,
    files_in_patch,
    listed,
    text_in,
    tool_in,
)

if TYPE_CHECKING:
    from .headless import Report, Turn

_OVERRIDE = "AGENTS.override.md"
_SANDBOX_NOTE = (
    "Your sandbox keeps the shell from the team's exchange, so prefer the tools of the MCP server `ainbox` "
    "(next, reply, send, ask, vote), which work from there. What the shell sends is queued, and "
    "delivered by a hook."
)
_TRUST = "Start `codex` and accept them when it asks, or in /hooks; again after each upgrade."
_REQUESTS = (
    {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "ainbox", "version": __version__}}},
    {"id": 1, "method": "hooks/list", "params": {}},
)
_EXIT_SECONDS = 5
_HARMLESS = (
    "model|review_model|model_(reasoning_(effort|summary)|verbosity|context_window|auto_compact_token_limit)"
    "|personality|project_doc_max_bytes|hide_agent_reasoning|file_opener"
)
_MORE_THAN_A_MODEL = rf"""(?m)^(?![ \t]*(({_HARMLESS})[ \t]*=[ \t]*(["']?)[\w./:-]+\5[ \t]*)?(#.*)?$)"""
_SANDBOX_REFUSAL = r"Read-only file system|Operation not permitted"


class Codex(Host):
    name = "codex"
    title = "Codex CLI"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",  # At the first prompt, and after compaction.
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_shell",
        "PostToolUse": "after_tool",
        "PermissionRequest": "blocked",
        "Interrupt": "interrupt",
        "Stop": "stop",
        "SubagentStart": "subagent_start",
        "SubagentStop": "stop",
        "SessionEnd": "end",
    }
    edit_tools = ("apply_patch",)
    asking_tool = "request_user_input"
    folder_variable = "CODEX_HOME"
    instruction_file = "AGENTS.md"
    manifest = ".agents/plugins/marketplace.json"
    waking = "queued"
    headless_arguments = ("exec", "e", "review")
    can_extend_path = False
    does_update_enable = True
    session_variables = (
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "CODEX_SESSION_ID",
        "CODEX_THREAD_ID",
        "CODEX_TOOL_CALL_ID",
    )
    how_to_log_in = "Run `codex login`."
    after_setup = f"Codex runs no hooks until you trust them. {_TRUST}"

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        """Without a process: the one that runs hooks may be a daemon, which all sessions share."""
        call = super().call(event, payload)
        if call.moment == "blocked":
            call = replace(call, blocked_by="permission" if event == "PermissionRequest" else "question")
        return replace(
            call,
            subagent=text_in(payload, "agent_id") or None,
            acts_as=text_in(payload, "tool_input", "as") if "ainbox" in text_in(payload, "tool_name") else "",
            edited=files_in_patch(call.command) if call.moment == "before_edit" else (),
            is_compacted=payload.get("source") == "compact",
            tool=tool_in(payload),
        )

    def instruction_step(self) -> str:
        return f"put the guide in {self._file_it_reads()}"

    def instruct(self) -> str:
        """Codex does not follow imports in its instructions, so the guide itself goes in."""
        from ainbox._setup import api as setup

        return setup.embed_guide(self._file_it_reads(), _SANDBOX_NOTE)

    def instruction_removals(self) -> Iterator[Removal]:
        from ainbox._setup import api as setup

        for name in (self.instruction_file, _OVERRIDE):
            yield from setup.embedded_guide_removals(os.path.join(self.config_folder(), name))

    def _file_it_reads(self) -> str:
        override = os.path.join(self.config_folder(), _OVERRIDE)
        is_overridden = (files.read_bytes(override) or b"").strip()
        return override if is_overridden else os.path.join(self.config_folder(), self.instruction_file)

    def permission(self, harmless: Harmless) -> Permission:
        """Outside the sandbox, `send` would write to any exchange that the agent puts in its config."""
        limits = "A rule would run commands outside the sandbox, where an agent could write to any folder."
        if harmless.folders:
            limits += (
                " If you want `next`, `ask` and votes to work in the shell too, add "
                f"{' and '.join(harmless.folders)} to sandbox_workspace_write.writable_roots in "
                f"{os.path.join(self.config_folder(), 'config.toml')}."
            )
        return Permission(None, "no rules: it runs our tools unasked, and commands in its sandbox", limits)

    def marketplace_source(self, run: Run) -> str | None:
        for entry in listed(run, "plugin", "marketplace", "list", under="marketplaces"):
            if entry.get("name") == MARKETPLACE:
                return text_in(entry, "marketplaceSource", "source") or text_in(entry, "root") or "elsewhere"
        return None

    def installed(self, run: Run) -> dict[str, Installed]:
        return {
            text_in(entry, "name"): Installed.from_listing(entry)
            for entry in listed(run, "plugin", "list", under="installed")
            if entry.get("marketplaceName") == MARKETPLACE
        }

    def remove_marketplace(self, run: Run) -> None:
        for plugin in PLUGINS:
            run("plugin", "remove", f"{plugin}@{MARKETPLACE}")
        super().remove_marketplace(run)

    def install(self, run: Run, plugin: str) -> None:
        run("plugin", "add", f"{plugin}@{MARKETPLACE}")

    update = install

    def how_to_enable(self) -> str:
        return "Enable it in Codex's /plugins, then run `mailbox init -g`."

    def obstacle(self, program: str) -> tuple[str, str] | None:
        if not os.access(self.config_folder(), os.W_OK):
            return "its hooks cannot be checked from a sandbox", "Run `mailbox doctor` outside it."
        hooks = hooks_of(self, program, f"{PLUGINS[0]}@{MARKETPLACE}")
        if not hooks or not all(hook.get("enabled") for hook in hooks):
            return "hooks are turned off, so mail is not announced", "Turn them on in Codex's /hooks."
        if any(hook.get("trustStatus") in ("untrusted", "modified") for hook in hooks):
            return "the plugin's hooks are not trusted, so mail is not announced", _TRUST
        return None

    def turn_arguments(self, turn: Turn) -> list[str]:
        """A trusted project can turn the sandbox off. Marked as untrusted, it could run no command at all."""
        turn.forbid_text(".codex/config.toml", _MORE_THAN_A_MODEL)
        for pattern in (".codex/rules/*.rules", ".codex/agents/**/*.toml", ".codex/hooks.json"):
            turn.forbid(pattern)
        return [
            *("exec", "--json"),
            *turn.chosen_arguments,
            *(["resume", turn.session] if turn.session else []),
            "-",
        ]

    def read_event(self, report: Report, event: Mapping[str, Any]) -> None:
        kind, item = event.get("type"), event.get("item")
        if kind == "thread.started":
            report.session = text_in(event, "thread_id")
        elif kind == "item.completed" and isinstance(item, dict):
            if item.get("type") == "agent_message":
                report.last_words = text_in(item, "text")
            elif _was_refused(item):
                report.refused.append(text_in(item, "command") or text_in(item, "tool") or "apply_patch")
        elif kind == "turn.completed":
            report.tokens, report.is_total = (
                count_in(event.get("usage"), "input_tokens", "output_tokens") or None,
                True,
            )
        elif kind == "turn.failed":
            report.failure, report.error = "error", text_in(event, "error", "message")

    def open_arguments(self, session: str) -> list[str]:
        return ["resume", session]


def _was_refused(item: Mapping[str, Any]) -> bool:
    """A command that waited for an approval never ran, so it has no exit code."""
    if item.get("status") != "failed":
        return item.get("status") == "declined"
    if item.get("type") == "command_execution":
        output = text_in(item, "aggregated_output")
        return item.get("exit_code") is None or bool(re.search(_SANDBOX_REFUSAL, output))
    return item.get("type") == "file_change" or "approv" in text_in(item, "error", "message")


def hooks_of(host: Host, program: str, plugin: str) -> list[dict[str, Any]]:
    """Codex stops trusting hooks when their plugin changes, and only its server can tell."""
    answer = _answer(host, program)
    try:
        return [hook for hook in answer["result"]["data"][0]["hooks"] if hook["pluginId"] == plugin]
    except (LookupError, TypeError):
        raise MailboxError("`codex app-server` did not list its hooks", "Update the host.") from None


def _answer(host: Host, program: str) -> Any:
    """The server drops what it has not answered when its input ends, so that stays open until then."""
    answers: SimpleQueue[Any] = SimpleQueue()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as nowhere:
        server = subprocess.Popen(
            [program, "app-server"],
            bufsize=0,
            cwd=nowhere,
            env=environment_for(host),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert server.stdin
        threading.Thread(target=_read, args=(server.stdout, answers), daemon=True).start()
        try:
            with server.stdin:
                server.stdin.write("".join(f"{json.dumps(request)}\n" for request in _REQUESTS).encode())
                return answers.get(timeout=PATIENCE_SECONDS)
        except (OSError, Empty):
            return None
        finally:
            with suppress(subprocess.TimeoutExpired):
                server.wait(_EXIT_SECONDS)
            server.terminate()


def _read(stream: IO[bytes], answers: SimpleQueue[Any]) -> None:
    with stream:
        for line in stream:
            with suppress(ValueError, AttributeError):
                if (message := json.loads(line)).get("id") == _REQUESTS[-1]["id"]:
                    answers.put(message)
    answers.put(None)
