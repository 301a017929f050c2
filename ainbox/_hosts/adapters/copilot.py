"""GitHub Copilot CLI."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from ainbox._core.system import files
from ainbox._hosts.rule_files import Entries
from ainbox._plugins.checks import Removal

from .host import (
    MARKETPLACE,
    RATE_LIMIT,
    SERVER,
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
)

if TYPE_CHECKING:
    from ainbox._core.exchange.liveness import Cause

    from .headless import Report, Turn

_PROMPTS: dict[str, Cause] = {"permission_prompt": "permission", "elicitation_dialog": "question"}
_ENABLED = rf'\s*"[^"]*@{MARKETPLACE}"\s*:\s*(?:true|false)'.encode()


class Copilot(Host):
    name = "copilot"
    title = "GitHub Copilot CLI"
    moments: ClassVar[Mapping[str, Moment]] = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "before_shell",
        "postToolUse": "after_tool",
        "postToolUseFailure": "after_tool",
        "notification": "blocked",  # Not permissionRequest, which fires for allowed tools too.
        "errorOccurred": "blocked",
        "agentStop": "stop",  # Of a subagent too.
        "subagentStart": "subagent_start",
        "preCompact": "before_compaction",
        "sessionEnd": "end",
    }
    edit_tools = ("create", "edit", "apply_patch", "str_replace_editor")
    folder_variable = "COPILOT_HOME"
    instruction_file = "copilot-instructions.md"
    manifest = ".github/plugin/marketplace.json"
    waking = "printed"
    session_variables = (
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_ALLOW_ALL",
        "COPILOT_CLI",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
        "COPILOT_LOADER_PID",
        *(f"GITHUB_COPILOT_PROMPT_MODE_{part}" for part in ("EXTENSIONS", "REPO_HOOKS", "WORKSPACE_MCP")),
    )
    how_to_log_in = "Run `copilot login`."

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        return Call(
            event=event,
            moment=self.moment_of(event, text_in(payload, "toolName")),
            payload=payload,
            session=text_in(payload, "parentAgentId") or text_in(payload, "sessionId"),
            subagent=text_in(payload, "agentId") or None,
            folder=text_in(payload, "cwd"),
            command=text_in(payload, "toolArgs", "command"),
            edited=_edited(payload.get("toolArgs")),
            was_held=payload.get("stop_hook_active") is True,
            blocked_by=_cause(event, payload),
        )

    def add_context(self, call: Call, text: str) -> dict[str, Any]:
        return {"additionalContext": text}

    def refuse(self, call: Call, text: str) -> dict[str, Any]:
        return {"permissionDecision": "deny", "permissionDecisionReason": text}

    def with_on_path(self, call: Call, folder: str) -> dict[str, Any]:
        if call.payload.get("toolName") == "powershell":
            literal = "".join(c * 2 if c in "'‘’‚‛" else c for c in folder + os.pathsep)
            prefix = f"$env:PATH = '{literal}' + $env:PATH"
        else:
            prefix = f'export PATH={shlex.quote(folder)}:"$PATH"'
        return {"modifiedArgs": {**call.payload["toolArgs"], "command": f"{prefix}; {call.command}"}}

    def permission(self, harmless: Harmless) -> Permission:
        """A hook could pick subcommands, but its "allow" overrides the user's --deny-tool."""
        approvals = [{"kind": "mcp", "serverName": SERVER, "toolName": tool} for tool in harmless.tools]
        path = os.path.join(self.config_folder(), "permissions-config.json")
        return Permission(
            Entries(path, {("locations", harmless.project, "tool_approvals"): approvals}),
            f"the harmless tools for {harmless.project}",
            "Copilot keeps approvals by project, so repeat this in each. Commands still ask, since it can "
            "only allow all of `mailbox`, which can run any program. If you accept that, approve `mailbox` "
            "for good when Copilot asks.",
        )

    def usual_folders(self) -> list[str]:
        import platformdirs

        # `gh copilot` downloads it there.
        return [os.path.join(platformdirs.user_data_dir(gh, False), "copilot") for gh in ("gh", "GitHub CLI")]

    def marketplace_source(self, run: Run) -> str | None:
        for entry in listed(run, "plugin", "marketplace", "list"):
            if entry.get("name") == MARKETPLACE:
                return text_in(entry, "source").removeprefix("Local: ") or "elsewhere"
        return None

    def installed(self, run: Run) -> dict[str, Installed]:
        return {
            text_in(entry, "name"): Installed.from_listing(entry)
            for entry in listed(run, "plugin", "list")
            if entry.get("marketplace") == MARKETPLACE
        }

    def remove_marketplace(self, run: Run) -> None:
        run("plugin", "marketplace", "remove", MARKETPLACE, "--force")

    def leftovers(self) -> Iterator[Removal]:
        """No command of Copilot's takes a plugin that was installed from a folder out of `enabledPlugins`."""
        path = os.path.join(self.config_folder(), "settings.json")
        if re.search(_ENABLED, files.read_bytes(path) or b""):
            yield Removal(what=f"our plugins from {path}", remove=partial(_forget_plugins, path))

    def turn_arguments(self, turn: Turn) -> list[str]:
        """In a trusted project, a hook of the repository can allow any tool, and no flag leaves those out."""
        turn.forbid(".github/hooks/**/*.json")
        for folder in (".github/copilot", ".claude"):
            turn.forbid(f"{folder}/settings*.json", "hooks")
        return [
            *("--prompt=", "--output-format=json", "--no-ask-user"),
            turn.session_argument,
            *turn.chosen_arguments,
        ]

    def read_event(self, report: Report, event: Mapping[str, Any]) -> None:
        kind, data = event.get("type"), event.get("data")
        call = text_in(data, "toolCallId")
        if kind == "assistant.message" and not event.get("agentId"):
            report.session = report.turn.session or report.turn.new_session
            report.last_words = text_in(data, "content") or report.last_words
        elif kind == "tool.execution_start":
            report.tools[call] = text_in(data, "arguments", "command") or text_in(data, "toolName")
        elif kind == "tool.execution_complete" and text_in(data, "error", "code") == "denied":
            report.refused.append(report.tools.get(call, "a tool"))
        elif kind == "session.error":
            report.error = text_in(data, "message")

    def read_usage(self, report: Report) -> None:
        path = os.path.join(self.config_folder(), "session-state", report.session, "events.jsonl")
        with suppress(OSError, ValueError, LookupError, AttributeError), open(path, "rb") as events:
            for line in events:
                if line.startswith(b'{"type":"session.shutdown"'):
                    models = json.loads(line)["data"]["modelMetrics"].values()
                    tokens = sum(count_in(model["usage"], "inputTokens", "outputTokens") for model in models)
                    report.tokens, report.is_total = tokens or None, True

    def open_arguments(self, session: str) -> list[str]:
        return [f"--resume={session}"]


def _forget_plugins(path: str) -> None:
    """As text, so that the user's layout and comments stay. The last entry goes with the comma before it."""
    settings = re.sub(_ENABLED + rb"\s*,", b"", files.read_bytes(path) or b"")
    files.rewrite_users_file(path, re.sub(b",?" + _ENABLED, b"", settings))


def _cause(event: str, payload: Mapping[str, Any]) -> Cause | None:
    """An error has no status, so only the server's words tell that it is a rate limit."""
    if event == "errorOccurred" and payload.get("errorContext") == "model_call":
        return "rate_limit" if re.search(RATE_LIMIT, text_in(payload, "error", "message")) else None
    return _PROMPTS.get(text_in(payload, "notification_type"))


def _edited(arguments: object) -> tuple[str, ...]:
    if text_in(arguments, "command") == "view":  # `str_replace_editor` reads too.
        return ()
    return text_in(arguments, "path"), *files_in_patch(arguments)
