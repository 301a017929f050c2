"""Qwen Code. Its extensions are like Gemini's, and its hooks and headless output like Claude Code's."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from ainbox._core.errors import MailboxError
from ainbox._core.system import processes, state_files
from ainbox._hosts import rule_files

from .extension import ExtensionHost
from .host import SERVER, Call, Harmless, Moment, Permission, Run, count_in, objects_in, text_in, tool_in
from .one_plugin import PLUGIN

if TYPE_CHECKING:
    from ainbox._core.exchange.liveness import Cause

    from .headless import Report, Turn

_SOCKET, _TOKEN = "QWEN_CODE_MESSAGING_SOCKET", "QWEN_CODE_MESSAGING_TOKEN"
_SOCKET_SECONDS = 10
_SHELL_RULE = r"(Bash|Shell|run_shell_command)\(mailbox\b.*\)"
_WIDENING = (
    *("permissions", "tools", "hooks", "mcpServers", "mcp", "security", "agents", "skills", "env"),
    "context.includeDirectories",
    # Older names, which it still reads.
    *("approvalMode", "allowedTools", "autoAccept", "mcpServerCommand", "toolDiscoveryCommand"),
)
_WIDENING_FIELD = r"\b(allowed-?[Tt]ools|approvalMode|permissionMode|hooks|mcpServers|executor)['\"]?\s*:"


class Qwen(ExtensionHost):
    name = "qwen"
    title = "Qwen Code"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_shell",
        "PostToolUse": "after_tool",
        "PostToolUseFailure": "after_tool",
        "PermissionRequest": "blocked",
        "Stop": "stop",
        "StopFailure": "blocked",  # In place of Stop.
        "SubagentStop": "stop",
        "PostCompact": "before_compaction",  # Unlike PreCompact, only if it has worked.
        "SessionEnd": "end",
    }
    edit_tools = ("write_file", "edit", "notebook_edit")
    folder_variable = "QWEN_HOME"
    instruction_file = "QWEN.md"
    manifest = f"plugins/{name}/{PLUGIN}/qwen-extension.json"
    is_silent_at_start = True  # It would put the text, and so other agents' words, in the system prompt.
    tells_subagents_late = True
    waking = "sent"
    session_variables = (
        *("QWEN_CODE", "QWEN_CODE_SESSION_ID", "QWEN_CODE_AGENT_ID", "QWEN_CODE_PROMPT_ID"),
        *("QWEN_CODE_PROJECT_DIR", "QWEN_PROJECT_DIR", "QWEN_CODE_MODEL", "QWEN_CODE_MODEL_IDENTITY"),
        *("QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_LAUNCHER_PID", _SOCKET, _TOKEN),
        *("QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"),
        *("QWEN_CODE_TRUSTED_FOLDERS_PATH", "QWEN_CODE_MCP_APPROVALS_PATH"),
    )
    how_to_log_in = "Start `qwen`, and choose a provider with /auth."

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        call = super().call(event, payload)
        if call.moment == "prompt" and "submitted_prompt" not in payload:
            call = replace(call, moment="after_tool")  # It also submits the results of tools.
        is_our_tool = text_in(payload, "tool_name").startswith(f"mcp__{SERVER}__")
        return replace(
            call,
            subagent=text_in(payload, "agent_id") or None,
            acts_as=text_in(payload, "tool_input", "as") if is_our_tool else "",
            edited=tuple(text_in(payload, "tool_input", key) for key in ("file_path", "notebook_path")),
            is_cleared="clear" in (payload.get("source"), payload.get("reason")),
            blocked_by=_cause(event, payload),
            tool=tool_in(payload) if "tool_name" in payload else "",
            tool_seconds=count_in(payload, "duration_ms") / 1000,
            process=processes.caller(),
        )

    def is_headless(self, call: Call) -> bool:
        """It needs no flag for that, but only a session with a terminal registers itself."""
        if call.process is None or os.environ.get(_SOCKET):
            return False
        return not os.path.exists(os.path.join(self.config_folder(), "sessions", f"{call.process}.json"))

    def may_wait_beside(self, call: Call) -> bool:
        return bool(os.environ.get(_SOCKET))

    def send_notice(self, call: Call, notice: str) -> None:
        """By its protocol between sessions. The token says that the session itself has started us."""
        import socket  # Every hook loads the hosts, and none needs this.

        message = {"role": "user", "content": notice}
        frames = (
            {"type": "auth", "token": os.environ.get(_TOKEN)},
            {"type": "user", "msgId": os.urandom(16).hex(), "toSessionId": call.session, "message": message},
        )
        lines = "".join(json.dumps({"msgV": 1, "fromName": "AInbox", **frame}) + "\n" for frame in frames)
        if sys.platform != "win32":
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_SOCKET_SECONDS)
                connection.connect(os.environ[_SOCKET])
                connection.sendall(lines.encode())
                connection.shutdown(socket.SHUT_WR)
                connection.recv(1)

    def permission(self, harmless: Harmless) -> Permission:
        rules = [f"mcp__{SERVER}__{tool}" for tool in harmless.tools]
        return Permission(
            rule_files.Entries(self._settings(), {("permissions", "allow"): rules}, may_have_comments=True),
            "the harmless tools",
            "Commands get no rule, since one for `mailbox list` would also allow `mailbox list $(ANYTHING)`.",
        )

    def too_wide_rule(self) -> str | None:
        with suppress(MailboxError):
            rules = rule_files.value_in(self._settings(), ("permissions", "allow"))
            for rule in rules if isinstance(rules, list) else ():
                if isinstance(rule, str) and re.fullmatch(_SHELL_RULE, rule):
                    return (
                        f"`{rule}` in {self._settings()} also lets agents run any program, through `$(...)`"
                    )
        return None

    def obstacle(self, program: str) -> tuple[str, str] | None:
        with suppress(MailboxError):
            if rule_files.value_in(self._settings(), ("disableAllHooks",)) is True:
                remedy = f"Remove disableAllHooks from {self._settings()}."
                return "hooks are turned off, so mail is not announced", remedy
        return None

    def add_marketplace(self, run: Run, folder: str) -> None:
        """What `qwen extensions link` writes. That asks first, and may rewrite the user's settings."""
        state_files.save(self._install_record_path(), {"source": self.plugin_in(folder), "type": "link"})

    def turn_arguments(self, turn: Turn) -> list[str]:
        """By default it trusts every folder, and obeys the project's settings, agents and skills."""
        turn.forbid(".qwen/settings.json", *_WIDENING, but=("permissions.deny", "permissions.ask"))
        turn.forbid(".qwen/.env")
        for pattern in (".qwen/agents/*", ".qwen/skills/*/SKILL.md", ".agents/skills/*/SKILL.md"):
            turn.forbid_text(pattern, _WIDENING_FIELD)
        return [
            "--output-format=stream-json",
            turn.session_argument,
            *turn.chosen_arguments,
        ]

    def read_event(self, report: Report, event: Mapping[str, Any]) -> None:
        if event.get("type") == "assistant" and not event.get("parent_tool_use_id"):
            report.session = text_in(event, "session_id")
            words = "".join(text_in(block, "text") for block in objects_in(event, "message", "content"))
            if not words.startswith("[API Error"):
                report.last_words = words or report.last_words
        elif event.get("type") == "result":
            report.tokens = count_in(event.get("usage"), "input_tokens", "output_tokens") or None
            report.is_total = True
            for denial in objects_in(event, "permission_denials"):
                command = text_in(denial, "tool_input", "command")
                report.refused.append(command or text_in(denial, "tool_name"))
            if event.get("is_error"):
                report.failure, report.error = "error", text_in(event, "error", "message")

    def _settings(self) -> str:
        return os.path.join(self.config_folder(), "settings.json")


def _cause(event: str, payload: Mapping[str, Any]) -> Cause | None:
    if event == "PermissionRequest":
        return "question" if payload.get("tool_name") == "ask_user_question" else "permission"
    return "rate_limit" if (event, payload.get("error")) == ("StopFailure", "rate_limit") else None
