"""Claude Code."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from .host import MARKETPLACE, Call, Host, Installed, Moment, Run, listed, text_in


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",  # After compaction too.
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_shell",
        "PostToolUse": "after_tool",
        "PostToolUseFailure": "after_tool",
        "Stop": "stop",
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

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        process = os.environ.get("CLAUDE_PID", "")
        return replace(
            super().call(event, payload),
            subagent=text_in(payload, "agent_id") or None,
            edited=tuple(text_in(payload, "tool_input", key) for key in ("file_path", "notebook_path")),
            is_compacted=payload.get("source") == "compact",
            is_cleared="clear" in (payload.get("source"), payload.get("reason")),
            process=int(process) if process.isdecimal() else None,
        )

    def is_headless(self, call: Call) -> bool:
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
        return attended == "0" if attended else os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"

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
