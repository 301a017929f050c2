"""OpenCode. Its hooks are functions, so our plugin, marketplace/opencode/plugin.mjs, writes the payloads."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from ainbox._core.errors import ConflictError
from ainbox._core.system import files, state_files
from ainbox._hosts.rule_files import OwnFile
from ainbox._plugins.checks import Removal

from .host import (
    RATE_LIMIT,
    SERVER,
    Call,
    Harmless,
    Installed,
    Moment,
    Permission,
    Run,
    amount_in,
    count_in,
    files_in_patch,
    text_in,
)
from .one_plugin import PLUGIN, OnePluginHost

if TYPE_CHECKING:
    from ainbox._core.exchange.liveness import Cause

    from .headless import Report, Turn

CODE = "plugin.mjs"
PERMISSION_FILE = "ainbox-permission.json"
"""OpenCode does not read it. The plugin adds its rules to the user's, whose files so stay untouched."""

_MANIFEST = "manifest.json"
_LOADER = "// Written by `mailbox init -g`.\nexport {{ AInbox }} from {path};\n"
_PATH_IN_LOADER = r'export \{ AInbox \} from ("(?:[^"\\]|\\.)*")'
_PROMPTS: dict[str, Cause] = {"permission.asked": "permission", "question.asked": "question"}
_REFUSAL = r"rejected permission|rule which prevents"
# Settings that grant permissions or run code. OpenCode takes some under two names.
_WIDENING = (
    *("permission", "permissions", "tools", "agent", "agents", "mode", "default_agent", "experimental"),
    *("plugin", "plugins", "mcp", "provider", "providers", "lsp", "formatter", "shell"),
    *("skills", "reference", "references"),  # Their folders may be used unasked.
)


class OpenCode(OnePluginHost):
    name = "opencode"
    title = "OpenCode"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_edit",
        "PostToolUse": "after_tool",
        "permission.asked": "blocked",
        "question.asked": "blocked",
        "Retry": "blocked",
        "Answered": "interrupt",  # That moment ends a block, and does nothing else.
        "Stop": "stop",  # Of a subagent too.
        "SubagentStart": "subagent_start",
        "session.compacted": "before_compaction",
        "SessionEnd": "end",
    }
    edit_tools = ("write", "edit", "apply_patch")
    folder_variable = "XDG_CONFIG_HOME"
    manifest = f"plugins/{name}/{PLUGIN}/{_MANIFEST}"
    waking = "printed"
    session_variables = (
        *("AINBOX_OPENCODE_SESSION_ID", "OPENCODE", "OPENCODE_PID"),
        *("OPENCODE_PERMISSION", "OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT", "OPENCODE_CONFIG_DIR"),
    )
    how_to_log_in = "Run `opencode auth login`."

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        call, process = super().call(event, payload), payload.get("pid")
        tool, arguments = text_in(payload, "tool_name"), payload.get("tool_input")
        is_limited = re.search(RATE_LIMIT, _words_of(payload.get("error")))
        return replace(
            call,
            moment="blocked" if is_limited else call.moment,
            subagent=text_in(payload, "agent_id") or None,
            acts_as=text_in(arguments, "as") if tool.startswith(f"{SERVER}_") else "",
            edited=(text_in(arguments, "filePath"), *files_in_patch(text_in(arguments, "patchText"))),
            was_held=call.was_held or not self.may_wait_beside(call),  # Only a new turn can hold it.
            blocked_by="rate_limit" if is_limited else _PROMPTS.get(event),
            # A prompt lasts until it is answered, whatever tools end beside it.
            tool=event if event in _PROMPTS else "",
            tool_seconds=math.inf,
            process=process if isinstance(process, int) else None,
        )

    def is_headless(self, call: Call) -> bool:
        return call.payload.get("headless") is True

    def may_wait_beside(self, call: Call) -> bool:
        """Not after a turn that failed or that the user cut short, nor where nobody would see another."""
        return not (self.is_headless(call) or call.payload.get("error") or call.payload.get("agent_id"))

    def config_folder(self) -> str:
        settings = os.environ.get(self.folder_variable) or os.path.join(files.home(), ".config")
        return os.path.abspath(os.path.join(settings, self.name))

    def usual_folders(self) -> list[str]:
        return [os.path.join(files.home(), ".opencode", "bin")]

    def instruction_step(self) -> str:
        return "let the plugin give it the guide"

    def instruct(self) -> str:
        """The plugin does that. A new AGENTS.md would hide the user's ~/.claude/CLAUDE.md from OpenCode."""
        return ""

    def instruction_removals(self) -> Iterator[Removal]:
        return iter(())

    def permission(self, harmless: Harmless) -> Permission:
        rules = {f"{SERVER}_{tool}": "allow" for tool in harmless.tools}
        return Permission(
            OwnFile(os.path.join(self.config_folder(), PERMISSION_FILE), json.dumps(rules, indent=2) + "\n"),
            "the harmless tools",
            "By default OpenCode asks for neither tools nor commands. If you have told it to ask, commands "
            "still do, since a rule for one would let agents write any file and run any program.",
        )

    def marketplace_source(self, run: Run) -> str | None:
        loader = (files.read_bytes(self._loader()) or b"").decode(errors="replace")
        found = re.search(_PATH_IN_LOADER, loader)
        return self.marketplace_of(os.path.dirname(json.loads(found[1]))) if found else None

    def installed(self, run: Run) -> dict[str, Installed]:
        source = self.marketplace_source(run)
        manifest = state_files.load(os.path.join(source, self.manifest)) if source else {}
        return {PLUGIN: Installed.from_listing(manifest)} if manifest else {}

    def add_marketplace(self, run: Run, folder: str) -> None:
        if os.path.lexists(self._loader()):
            raise ConflictError(f"{self._loader()} is not ours", "Rename it, and run this again.")
        path = json.dumps(os.path.join(self.plugin_in(folder), CODE))
        files.replace(self._loader(), _LOADER.format(path=path).encode())

    def remove_marketplace(self, run: Run) -> None:
        files.remove(self._loader())

    def turn_arguments(self, turn: Turn) -> list[str]:
        """It obeys any project's settings. The one switch against that would hide AGENTS.md too."""
        for folder in ("", ".opencode/"):
            turn.forbid(f"{folder}opencode.json*", *_WIDENING)
        for kind in ("agent", "mode", "plugin", "tool"):
            turn.forbid(f".opencode/{kind}*/*")
        return [
            *("run", "--format=json", f"--dir={turn.folder}"),  # It would go by $PWD.
            *([f"--session={turn.session}"] if turn.session else []),
            *turn.chosen_arguments,
        ]

    def read_event(self, report: Report, event: Mapping[str, Any]) -> None:
        kind, part = event.get("type"), event.get("part")
        if kind == "error":
            report.failure, report.error = "error", _words_of(event.get("error"))
        if not isinstance(part, dict):
            return
        report.session = text_in(event, "sessionID")
        if kind == "text":
            report.last_words = text_in(part, "text") or report.last_words
        elif kind == "tool_use" and re.search(_REFUSAL, text_in(part, "state", "error")):
            report.refused.append(text_in(part, "state", "input", "command") or text_in(part, "tool"))
        elif kind == "step_finish" and isinstance(tokens := part.get("tokens"), dict):
            cached = count_in(tokens.get("cache"), "read", "write")
            report.tokens = (report.tokens or 0) + cached + count_in(tokens, "input", "output", "reasoning")
            if (cost := amount_in(part, "cost")) is not None:
                report.cost = (report.cost or 0) + cost

    def open_arguments(self, session: str) -> list[str]:
        return ["--session", session]

    def _loader(self) -> str:
        return os.path.join(self.config_folder(), "plugins", f"{PLUGIN}.js")


def _words_of(error: object) -> str:
    status = count_in(error.get("data") if isinstance(error, dict) else None, "statusCode")
    words = text_in(error, "data", "message") or text_in(error, "name")
    return f"{status} {words}" if status else words
