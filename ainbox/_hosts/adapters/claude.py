"""Claude Code."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar

from ainbox._core.system import files, state_files
from ainbox._hosts.rule_files import Entries, value_in

from .host import (
    MARKETPLACE,
    PLUGINS,
    SERVER,
    Call,
    Harmless,
    Host,
    Installed,
    Moment,
    Permission,
    Run,
    amount_in,
    count_in,
    listed,
    objects_in,
    text_in,
    tool_in,
)

if TYPE_CHECKING:
    from ainbox._core.exchange.liveness import Cause

    from .headless import Report, Turn

_TRANSCRIPT_END_BYTES = 65536
_TOKENS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",  # After compaction too.
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_shell",
        "PostToolUse": "after_tool",
        "PostToolUseFailure": "after_tool",
        "PermissionRequest": "blocked",
        "Stop": "stop",
        "StopFailure": "blocked",  # In place of Stop.
        "SubagentStart": "subagent_start",
        "SubagentStop": "stop",
        "SessionEnd": "end",
    }
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    folder_variable = "CLAUDE_CONFIG_DIR"
    instruction_file = "CLAUDE.md"
    imports_from_link_target = True
    manifest = ".claude-plugin/marketplace.json"
    is_always_instructed = True
    waking = "printed"
    session_variables = (
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
        "CLAUDE_ENV_FILE",
        "CLAUDE_PID",
        "CLAUDE_PLUGIN_DATA",
        "CLAUDE_PLUGIN_ROOT",
        "CLAUDE_PROJECT_DIR",
    )
    how_to_log_in = "Run `claude auth login`."

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        process = os.environ.get("CLAUDE_PID", "")
        return replace(
            super().call(event, payload),
            subagent=text_in(payload, "agent_id") or None,
            edited=tuple(text_in(payload, "tool_input", key) for key in ("file_path", "notebook_path")),
            is_compacted=payload.get("source") == "compact",
            is_cleared="clear" in (payload.get("source"), payload.get("reason")),
            blocked_by=_cause(event, payload),
            tool=tool_in(payload) if "tool_name" in payload else "",
            tool_seconds=(amount_in(payload, "duration_ms") or 0) / 1000,
            process=int(process) if process.isdecimal() else None,
        )

    def is_headless(self, call: Call) -> bool:
        return not _is_attended()

    def may_wait_beside(self, call: Call) -> bool:
        """`claude -p` would wait for the waker to end."""
        return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"

    def permission(self, harmless: Harmless) -> Permission:
        """With a wildcard before the name, as in `mailbox --as * list *`, a rule would admit any command."""
        rules = [
            *(f"Bash(mailbox {command} *)" for command in harmless.commands),
            *(f"mcp__plugin_{PLUGINS[0]}_{SERVER}__{tool}" for tool in harmless.tools),
        ]
        lists = {("permissions", "allow"): rules, ("sandbox", "filesystem", "allowWrite"): harmless.folders}
        scope = "the harmless commands and tools"
        if harmless.folders:
            scope += f", and its sandbox to write to {' and '.join(harmless.folders)}"
            limits = "If you use the sandbox, any command in it can then change the mail that waits there."
        else:
            limits = "If you use the sandbox, agents reach your server through the tools."
        return Permission(Entries(self._settings(), lists, harmless.folders), scope, limits)

    def too_wide_rule(self) -> str | None:
        permissions = state_files.load(self._settings()).get("permissions")
        rules = permissions.get("allow") if isinstance(permissions, dict) else None
        for rule in rules if isinstance(rules, list) else ():
            if rule in ("Bash(mailbox *)", "Bash(mailbox:*)", "Bash(mailbox*)"):
                how = "through `mailbox watch --exec`"
                return f"`{rule}` in {self._settings()} also lets agents run any program, {how}"
        return None

    def _settings(self) -> str:
        return os.path.join(self.config_folder(), "settings.json")

    def usual_folders(self) -> list[str]:
        return [os.path.join(self.config_folder(), "local")]

    def marketplace_source(self, run: Run) -> str | None:
        for entry in listed(run, "plugin", "marketplace", "list"):
            if entry.get("name") == MARKETPLACE:
                source = text_in(entry, "path") or text_in(entry, "url") or text_in(entry, "repo")
                return source or "elsewhere"
        return None

    def installed(self, run: Run) -> dict[str, Installed]:
        return {
            name: Installed.from_listing(entry)
            for entry in listed(run, "plugin", "list")
            for name, _, marketplace in [text_in(entry, "id").partition("@")]
            if marketplace == MARKETPLACE and entry.get("scope") == "user"
        }

    def update_marketplace(self, run: Run) -> None:
        run("plugin", "marketplace", "update", MARKETPLACE)

    def turn_arguments(self, turn: Turn) -> list[str]:
        """Without the project's settings it would lack CLAUDE.md and the limits, so those are given back."""
        guide = next(turn.project_files(self.instruction_file), None)
        return [
            *("-p", "--output-format", "stream-json", "--verbose", "--setting-sources", "user"),
            turn.session_argument,
            *_narrowing_arguments(turn),
            *([f"--append-system-prompt-file={guide}"] if guide and guide.is_file() else []),
            *turn.chosen_arguments,
        ]

    def read_event(self, report: Report, event: Mapping[str, Any]) -> None:
        if event.get("type") == "assistant" and not event.get("parent_tool_use_id"):
            report.session = text_in(event, "session_id")
            words = "".join(text_in(block, "text") for block in objects_in(event, "message", "content"))
            if not event.get("error"):
                report.last_words = words or report.last_words
        elif event.get("type") == "result":
            if isinstance(models := event.get("modelUsage"), dict) and models:
                report.tokens = sum(count_in(usage, *_TOKENS) for usage in models.values())
                report.cost, report.is_total = amount_in(event, "total_cost_usd"), True
            for denial in objects_in(event, "permission_denials"):
                report.refused.append(
                    text_in(denial, "tool_input", "command") or text_in(denial, "tool_name")
                )
            if event.get("is_error"):
                report.failure, report.error = "error", text_in(event, "result") or text_in(event, "subtype")


def _narrowing_arguments(turn: Turn) -> list[str]:
    """The project's deny and ask rules. In a file, since on Windows cmd.exe may read the arguments."""
    rules: dict[str, list[str]] = {}
    for start, name in product((turn.folder, turn.project), ("settings.json", "settings.local.json")):
        for path, kind in product(turn.project_files(f".claude/{name}", start), ("deny", "ask")):
            found = value_in(str(path), ("permissions", kind))
            for rule in found if isinstance(found, list) else ():
                if isinstance(rule, str):  # `/src` would now start at the folder of our file.
                    rules.setdefault(kind, []).append(re.sub(r"^(Read|Edit)\(/(?!/)", r"\1(./", rule))
    if not rules:
        return []
    own = os.path.join(turn.own_folder, "claude-settings.json")
    files.replace(own, json.dumps({"permissions": rules}).encode(), durable=False)
    return [f"--settings={own}"]


def _cause(event: str, payload: Mapping[str, Any]) -> Cause | None:
    if event == "PermissionRequest":
        return "question" if payload.get("tool_name") == "AskUserQuestion" else "permission"
    if event == "SessionEnd" and not _is_attended():  # `claude -p` kills the hook of StopFailure as it exits.
        return "rate_limit" if _last_error(text_in(payload, "transcript_path")) == "rate_limit" else None
    return "rate_limit" if (event, payload.get("error")) == ("StopFailure", "rate_limit") else None


def _is_attended() -> bool:
    attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
    return attended != "0" if attended else os.environ.get("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli"


def _last_error(transcript: str) -> str:
    """That of the model's last answer, if it failed."""
    with suppress(OSError, ValueError), open(transcript, "rb") as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - _TRANSCRIPT_END_BYTES, 0))
        for entry in map(json.loads, reversed(stream.readlines())):
            if text_in(entry, "type") == "assistant":
                return text_in(entry, "error")
    return ""
