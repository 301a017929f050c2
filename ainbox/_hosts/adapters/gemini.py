"""Gemini CLI. It has no marketplaces, so one extension, linked from our copy, stands for all plugins."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from ainbox._core.system import files
from ainbox._hosts.rule_files import OwnFile

from .extension import ExtensionHost
from .host import (
    SERVER,
    Call,
    Harmless,
    Moment,
    Permission,
    Run,
    count_in,
    hook_output,
    text_in,
)
from .one_plugin import PLUGIN

if TYPE_CHECKING:
    from .headless import Report, Turn

# Of two rules with one priority, that of the file which sorts first wins.
_POLICY_FILE = "zz-ainbox.toml"
# Without `allowRedirection`, which would let `mailbox read > FILE` write to any file.
_POLICY = """\
# Written by `mailbox init -g --allow`. Put rules of your own in another file.

[[rule]]
toolName = "run_shell_command"
commandPrefix = {commands}
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]

[[rule]]
mcpName = "{server}"
toolName = {tools}
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]
"""
_WIDENING = (
    *("tools", "hooks", "hooksConfig", "mcpServers", "mcp", "security", "agents"),
    *("general.defaultApprovalMode", "general.plan", "context.includeDirectories"),
    *("policyPaths", "adminPolicyPaths"),
)
# The host adds `tools.exclude` to the user's list. Other lists of limits replace the user's.
_HARMLESS = ("tools.exclude", "tools.useRipgrep", "tools.truncateToolOutputThreshold")
_MORE_THAN_A_LOGIN = (
    r"(?m)^(?![ \t]*((export )?(GEMINI_(API_KEY|MODEL)|GOOGLE_(API_KEY|CLOUD_\w+|GENAI_USE_\w+))=.*|#.*)?$)"
)
# Headless, a tool that would always ask is hidden from the model.
_REFUSALS = ("policy_violation", "tool_not_registered")

PROCESS_VARIABLE = "AINBOX_HOST_PID"
"""The extension's hook commands set it."""


class Gemini(ExtensionHost):
    name = "gemini"
    title = "Gemini CLI"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before_shell",
        "AfterTool": "after_tool",
        "Notification": "blocked",
        "AfterAgent": "stop",
        "PreCompress": "before_compaction",  # Only for /compress, since "auto" fires before every request.
        "SessionEnd": "end",
    }
    edit_tools = ("write_file", "replace")
    delegating_tool = "invoke_agent"
    folder_variable = "GEMINI_CLI_HOME"
    instruction_file = "GEMINI.md"
    manifest = f"plugins/{name}/{PLUGIN}/gemini-extension.json"
    is_silent_at_start = True  # `gemini -p` would put the text before a slash command, and not run that.
    session_variables = (
        "GEMINI_CLI",
        "GEMINI_CLI_IN_SHELL",
        "GEMINI_CLI_NO_RELAUNCH",
        "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
        "GEMINI_CLI_TRUST_WORKSPACE",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
        PROCESS_VARIABLE,
    )
    how_to_log_in = "Start `gemini` and sign in, or set GEMINI_API_KEY."

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        process = os.environ.get(PROCESS_VARIABLE, "")
        call = super().call(event, payload)
        if payload.get("notification_type") == "ToolPermission":
            is_question = text_in(payload, "details", "type") == "ask_user"
            call = replace(call, blocked_by="question" if is_question else "permission")
        return replace(
            call,
            edited=(text_in(payload, "tool_input", "file_path"),),
            is_delegation=text_in(payload, "tool_name") == self.delegating_tool,
            is_cleared="clear" in (payload.get("source"), payload.get("reason")),
            process=int(process) if process.isdecimal() else None,
        )

    def add_context(self, call: Call, text: str) -> dict[str, Any]:
        if call.moment != "subagent_start":
            return super().add_context(call, text)
        task = f"{text_in(call.payload, 'tool_input', 'prompt')}\n\n{text}"  # A subagent sees only its task.
        return hook_output(call, tool_input={**call.payload["tool_input"], "prompt": task})

    def refuse(self, call: Call, text: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": text}

    def config_folder(self) -> str:
        return os.path.join(self._home(), ".gemini")

    def variables(self) -> dict[str, str]:
        """Trusts the empty folder of one command. Answering Gemini's own question would store that trust."""
        moved = {self.folder_variable: self._home()} if os.environ.get(self.folder_variable) else {}
        return {**moved, "GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}

    def permission(self, harmless: Harmless) -> Permission:
        policy = _POLICY.format(
            commands=json.dumps([f"mailbox {command}" for command in harmless.commands], indent=2),
            server=SERVER,
            tools=json.dumps(harmless.tools, indent=2),
        )
        return Permission(
            OwnFile(os.path.join(self.config_folder(), "policies", _POLICY_FILE), policy),
            "the harmless commands and tools",
            "A command with a heredoc or a redirection still asks. Keep your deny rules in that folder, "
            "since Gemini ranks those of a project lower.",
        )

    def add_marketplace(self, run: Run, folder: str) -> None:
        run("extensions", "link", self.plugin_in(folder), "--consent")

    def turn_arguments(self, turn: Turn) -> list[str]:
        """It runs only in a folder that the user trusts, and there it obeys the project's settings."""
        turn.forbid(".gemini/settings.json", *_WIDENING, but=_HARMLESS)
        turn.forbid(".gemini/policies/*.toml")
        turn.forbid_text(".gemini/.env", _MORE_THAN_A_LOGIN)
        return [
            *("--prompt=", "--output-format=stream-json"),
            turn.session_argument,
            *turn.chosen_arguments,
        ]

    def read_event(self, report: Report, event: Mapping[str, Any]) -> None:
        kind, call = event.get("type"), text_in(event, "tool_id")
        is_speech = (kind, event.get("role")) == ("message", "assistant")
        if is_speech:  # It comes in pieces.
            report.last_words = (report.last_words if report.is_speaking else "") + text_in(event, "content")
        report.is_speaking = is_speech
        if is_speech or kind == "tool_use":
            report.session = report.turn.session or report.turn.new_session
        if kind == "tool_use":
            report.tools[call] = text_in(event, "parameters", "command") or text_in(event, "tool_name")
        elif kind == "tool_result" and text_in(event, "error", "type") in _REFUSALS:
            report.refused.append(report.tools.get(call, "a tool"))
        elif kind == "result":
            report.tokens = count_in(event.get("stats"), "total_tokens") or None
            if event.get("status") != "success":
                report.failure, report.error = "error", text_in(event, "error", "message")

    def _home(self) -> str:
        chosen = os.environ.get(self.folder_variable, "").strip()
        return os.path.abspath(os.path.expanduser(chosen) or files.home())
