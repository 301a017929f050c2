"""Where each host wants the parts of a plugin, and in what form. Another host is another class in LAYOUTS."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from ainbox._hosts.claude import Claude
from ainbox._hosts.copilot import Copilot
from ainbox._hosts.host import MARKETPLACE, Host, Moment
from ainbox._version import __version__

Files = Iterator[tuple[str, bytes]]
Catalogue = dict[str, Any]
"""marketplace/plugins.json"""

CORE = "ainbox"
"""The plugin that has the hooks, their scripts and the MCP server."""


def as_json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"


def seconds_for(moment: Moment) -> int:
    """A first session waits for the install."""
    return 120 if moment in ("start", "before_shell") else 15


class Layout(ABC):
    host: ClassVar[Host]
    plugin_manifest: ClassVar[str]
    hooks_file: ClassVar[str]
    agent_ending: ClassVar[str] = ".md"

    def __init__(self, root: Path, catalogue: Catalogue) -> None:
        self.root = root
        self.catalogue = catalogue

    def files(self) -> Files:
        """By their path from the top of the marketplace."""
        yield self.host.manifest, as_json(self.marketplace())
        for name in self.catalogue["plugins"]:
            for path, content in self.plugin(name):
                yield f"{self.folder(name)}/{path}", content

    def folder(self, name: str) -> str:
        return f"plugins/{self.host.name}/{name}"

    def marketplace(self) -> dict[str, Any]:
        return {
            "name": MARKETPLACE,
            "owner": {"name": self.catalogue["owner"]},
            "metadata": {"description": self.catalogue["description"], "version": __version__},
            "plugins": [
                {**self.about(name), "source": f"./{self.folder(name)}"} for name in self.catalogue["plugins"]
            ],
        }

    def about(self, name: str) -> dict[str, Any]:
        description = self.catalogue["plugins"][name]["description"]
        return {"name": name, "version": __version__, "description": description}

    def manifest(self, name: str) -> dict[str, Any]:
        return {**self.about(name), "author": {"name": self.catalogue["owner"]}, "license": "MIT"}

    def plugin(self, name: str) -> Files:
        parts = self.catalogue["plugins"][name]
        yield self.plugin_manifest, as_json(self.manifest(name))
        for agent in parts.get("agents", ()):
            yield f"agents/{agent}{self.agent_ending}", self.source(f"agents/{agent}.md")
        for skill in parts.get("skills", ()):
            yield f"skills/{skill}/SKILL.md", self.source(f"skills/{skill}/SKILL.md")
        for command in parts.get("commands", ()):
            yield f"commands/{command}.md", self.source(f"marketplace/commands/{command}.md")
        if name == CORE:
            yield self.hooks_file, as_json(self.hooks())
            yield ".mcp.json", as_json({"mcpServers": {"ainbox": self.server()}})
            for script in sorted((self.root / "marketplace" / "scripts").glob("[!.]*")):
                yield f"scripts/{script.name}", script.read_bytes()

    def source(self, path: str) -> bytes:
        return (self.root / path).read_text("utf-8-sig").encode()

    def server(self) -> dict[str, Any]:
        return {"command": "${CLAUDE_PLUGIN_ROOT}/scripts/mcp", "args": []}

    def by_event(self, entry: Callable[[str, Moment], dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
        """The event before a tool has a second entry, for the tools that edit."""
        return {
            event: [
                entry(event, moment),
                *([entry(event, "before_edit")] if moment == "before_shell" else []),
            ]
            for event, moment in self.host.moments.items()
        }

    def matcher(self, moment: Moment, shells: str) -> dict[str, str]:
        tools = {"before_shell": shells, "before_edit": "|".join(self.host.edit_tools)}.get(moment)
        return {"matcher": tools} if tools else {}

    def in_sh(self, variable: str, event: str, moment: Moment) -> str:
        # Without braces the shell expands it, not the host, so a backslash or a $ in the path stays as it is.
        return f'sh "${variable}/scripts/hook.sh" {self.host.name} {event} {moment}'

    def in_powershell(self, variable: str, event: str, moment: Moment) -> str:
        call = f'& "$env:{variable}/scripts/hook.ps1" {self.host.name} {event} {moment}'
        return f"try {{ {call} }} catch {{ }}; exit 0"

    @abstractmethod
    def hooks(self) -> dict[str, Any]: ...


class ClaudeLayout(Layout):
    host = Claude()
    plugin_manifest = ".claude-plugin/plugin.json"
    hooks_file = "hooks/hooks.json"

    def hooks(self) -> dict[str, Any]:
        return {"hooks": self.by_event(self._group)}

    def _group(self, event: str, moment: Moment) -> dict[str, Any]:
        # One command for both shells: sh never reads past its `exec`, which Windows does not have.
        root = "CLAUDE_PLUGIN_ROOT"
        command = f"{self.in_sh(root, event, moment)}; exec true\n{self.in_powershell(root, event, moment)}"
        matcher = self.matcher(moment, "Bash|PowerShell")
        return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": seconds_for(moment)}]}


class CopilotLayout(Layout):
    host = Copilot()
    plugin_manifest = "plugin.json"
    hooks_file = "hooks.json"
    agent_ending = ".agent.md"

    def manifest(self, name: str) -> dict[str, Any]:
        own = {"hooks": self.hooks_file, "mcpServers": ".mcp.json"} if name == CORE else {}
        return {**super().manifest(name), "commands": "commands/", **own}

    def hooks(self) -> dict[str, Any]:
        return {"version": 1, "hooks": self.by_event(self._hook)}

    def _hook(self, event: str, moment: Moment) -> dict[str, Any]:
        return {
            "type": "command",
            **self.matcher(moment, "bash|powershell"),
            "bash": f"{self.in_sh('PLUGIN_ROOT', event, moment)}; exit 0",
            "powershell": self.in_powershell("PLUGIN_ROOT", event, moment),
            "timeoutSec": seconds_for(moment),
        }


LAYOUTS = (ClaudeLayout, CopilotLayout)
