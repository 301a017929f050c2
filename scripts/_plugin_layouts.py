"""Where each host wants the parts of a plugin, and in what form. Another host is another class in LAYOUTS."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from ainbox._core.config import host_sessions
from ainbox._hosts.adapters import opencode
from ainbox._hosts.adapters.claude import Claude
from ainbox._hosts.adapters.codex import Codex
from ainbox._hosts.adapters.copilot import Copilot
from ainbox._hosts.adapters.gemini import PROCESS_VARIABLE, Gemini
from ainbox._hosts.adapters.host import MARKETPLACE, SERVER, WAKER_SECONDS, Host, Moment
from ainbox._hosts.adapters.qwen import Qwen
from ainbox._version import __version__

Files = Iterator[tuple[str, bytes]]
Catalogue = dict[str, Any]
"""marketplace/plugins.json"""

CORE = "ainbox"
"""The plugin that has the hooks, their scripts and the MCP server."""

# `codex exec` refuses a destructive tool that is not approved, and its sandbox leaves no other way to these.
# They are named one by one, so that no new tool is approved unseen.
_TOOLS_THAT_CODEX_RUNS_UNASKED = ("vote", "close_ballot", "reservations", "task", "run", "retract")
# Codex hands a server only the variables that it names.
_VARIABLES_OF_THE_SERVER = [
    *("MAILBOX_AGENT_ID", "MAILBOX_SHARED", "MAILBOX_DISABLE_PLUGINS", "MAILBOX_TEAMMATE"),
    *("MAILBOX_NATS_USER", "MAILBOX_NATS_PASSWORD", "MAILBOX_NATS_TOKEN"),
    *("XDG_DATA_HOME", "XDG_CACHE_HOME"),
]


def as_json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"


def seconds_for(moment: Moment) -> int:
    """A first session waits for the install."""
    return 120 if moment in ("start", "before_shell") else 15


class Layout:
    host: ClassVar[Host]
    plugin_manifest: ClassVar[str]
    hooks_file: ClassVar[str | None] = "hooks/hooks.json"
    """None if the host runs no commands as hooks. The plugin's own code then runs `mailbox hook`."""
    agent_ending: ClassVar[str] = ".md"
    for_waking: ClassVar[dict[str, str]] = {}
    """Files of marketplace/waking/, and where in the plugin each goes."""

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
        yield from self.texts(parts)
        if name == CORE:
            yield ".mcp.json", as_json({"mcpServers": {"ainbox": self.server()}})
            yield from self.hooks_and_scripts()

    def texts(self, parts: Catalogue) -> Files:
        for agent in parts.get("agents", ()):
            yield f"agents/{agent}{self.agent_ending}", self.source(f"agents/{agent}.md")
        yield from self.skills(parts)
        for command in parts.get("commands", ()):
            yield f"commands/{command}.md", self.source(f"marketplace/commands/{command}.md")

    def skills(self, parts: Catalogue) -> Files:
        for skill in parts.get("skills", ()):
            yield f"skills/{skill}/SKILL.md", self.source(f"skills/{skill}/SKILL.md")

    def hooks_and_scripts(self) -> Files:
        if not self.hooks_file:
            return
        yield self.hooks_file, as_json(self.hooks())
        for script in sorted((self.root / "marketplace" / "scripts").glob("[!.]*")):
            yield f"scripts/{script.name}", script.read_bytes()
        for file, path in self.for_waking.items():
            yield path, (self.root / "marketplace" / "waking" / file).read_bytes()

    def source(self, path: str) -> bytes:
        return (self.root / path).read_text("utf-8-sig").encode()

    def description_and_body(self, path: str) -> tuple[str, str]:
        _, header, body = self.source(path).decode().split("---\n", 2)
        return re.findall(r"(?m)^description: (.*)", header)[0], body.strip()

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

    def hooks(self) -> dict[str, Any]:
        """The content of `hooks_file`."""
        raise NotImplementedError


class OnePluginLayout(Layout):
    """For a `OnePluginHost`: one plugin, with the texts of all."""

    def files(self) -> Files:
        yield self.host.manifest, as_json(self.manifest(CORE))
        texts = (file for parts in self.catalogue["plugins"].values() for file in self.texts(parts))
        for path, content in (*texts, *self.hooks_and_scripts()):
            yield f"{self.folder(CORE)}/{path}", content

    def manifest(self, name: str) -> dict[str, Any]:
        return {**self.about(name), "mcpServers": {"ainbox": self.server()}}


class ClaudeLayout(Layout):
    host = Claude()
    plugin_manifest = ".claude-plugin/plugin.json"
    for_waking: ClassVar = {"wake.sh": "scripts/wake.sh", "wake.ps1": "scripts/wake.ps1"}

    def hooks(self) -> dict[str, Any]:
        hooks = self.by_event(self._group)
        for event in ("SessionStart", "Stop"):
            hooks[event].append({"hooks": [self._waker(event)]})
        return {"hooks": hooks}

    def _waker(self, event: str) -> dict[str, Any]:
        # Status 2 wakes, and stderr is the notice, so neither shell may stumble over the other's line:
        # to PowerShell the first is a comment, and sh has ended before the second.
        command = (
            f'echo `# <#` >/dev/null; sh "$CLAUDE_PLUGIN_ROOT/scripts/wake.sh" claude {event}; '
            "[ $? = 75 ] && exit 2; exit 0 #> >$null\n"
            f'try {{ & "$env:CLAUDE_PLUGIN_ROOT/scripts/wake.ps1" claude {event} }} catch {{ }}; '
            "if ($LASTEXITCODE -eq 75) { exit 2 }; exit 0"
        )
        return {
            "type": "command",
            "command": command,
            "timeout": WAKER_SECONDS + 60,
            "asyncRewake": True,
            "rewakeSummary": "AInbox: something new awaits this agent",
            "rewakeMessage": "Wake-up:",
        }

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
    for_waking: ClassVar = {"extension.mjs": "extensions/wake/extension.mjs"}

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


class CodexLayout(Layout):
    host = Codex()
    plugin_manifest = ".codex-plugin/plugin.json"

    def marketplace(self) -> dict[str, Any]:
        plugins = [
            {"name": name, "source": {"source": "local", "path": f"./{self.folder(name)}"}}
            for name in self.catalogue["plugins"]
        ]
        return {"name": MARKETPLACE, "plugins": plugins}

    def manifest(self, name: str) -> dict[str, Any]:
        own = {"mcpServers": "./.mcp.json"} if name == CORE else {}
        return {**super().manifest(name), "skills": "./skills/", **own}

    def texts(self, parts: Catalogue) -> Files:
        """Its plugins have neither agents nor slash commands."""
        return self.skills(parts)

    def server(self) -> dict[str, Any]:
        """From PATH: a script of the plugin can be named only by starting it there, not in the project."""
        return {
            "command": "mailbox",
            "args": ["mcp"],
            "env_vars": _VARIABLES_OF_THE_SERVER,
            "tool_timeout_sec": 3600,
            "tools": {tool: {"approval_mode": "approve"} for tool in _TOOLS_THAT_CODEX_RUNS_UNASKED}
            | {"teammate": {"approval_mode": "prompt"}},
        }

    def hooks(self) -> dict[str, Any]:
        hooks = self.by_event(self._group)
        hooks["PreToolUse"].append({"matcher": self.host.asking_tool, **self._group("PreToolUse", "blocked")})
        return {"hooks": hooks}

    def _group(self, event: str, moment: Moment) -> dict[str, Any]:
        hook = {
            "type": "command",
            "command": f"{self.in_sh('PLUGIN_ROOT', event, moment)}; exit 0",
            "commandWindows": self.in_powershell("PLUGIN_ROOT", event, moment),
            "timeout": 3 if moment in ("end", "interrupt") else seconds_for(moment),  # It warns of more.
        }
        return {**self.matcher(moment, "Bash"), "hooks": [hook]}


class GeminiLayout(OnePluginLayout):
    """Without our agents, which could only be subagents there."""

    host = Gemini()

    def texts(self, parts: Catalogue) -> Files:
        yield from self.skills(parts)
        for command in parts.get("commands", ()):
            description, body = self.description_and_body(f"marketplace/commands/{command}.md")
            fields = {"description": description, "prompt": body.replace("$ARGUMENTS", "{{args}}")}
            # A JSON string is one of TOML too.
            lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
            yield f"commands/{command}.toml", "".join(lines).encode()

    def server(self) -> dict[str, Any]:
        return {"command": "${extensionPath}/scripts/mcp", "args": [], "cwd": "${workspacePath}"}

    def hooks(self) -> dict[str, Any]:
        hooks = self.by_event(self._group)
        hooks["BeforeTool"].append(self._group("BeforeTool", "subagent_start"))
        return {"hooks": hooks}

    def matcher(self, moment: Moment, shells: str) -> dict[str, str]:
        if moment == "before_compaction":
            return {"matcher": "manual"}
        is_delegation = moment == "subagent_start"
        tools = self.host.delegating_tool if is_delegation else super().matcher(moment, shells).get("matcher")
        return {"matcher": f"^({tools})$"} if tools else {}  # It looks anywhere in a tool's name.

    def _group(self, event: str, moment: Moment) -> dict[str, Any]:
        # One command for both shells, as for Claude Code. Gemini puts in the path as it is.
        words = f"{self.host.name} {event} {moment}"
        command = (
            f'{PROCESS_VARIABLE}=$PPID sh "${{extensionPath}}/scripts/hook.sh" {words}; exec true\n'
            f'try {{ & "${{extensionPath}}/scripts/hook.ps1" {words} }} catch {{ }}; exit 0'
        )
        hook = {"name": f"ainbox-{moment}", "type": "command", "command": command}
        matcher = self.matcher(moment, "run_shell_command")
        return {**matcher, "hooks": [{**hook, "timeout": 1000 * seconds_for(moment)}]}


class QwenLayout(OnePluginLayout):
    """Without our agents, which could only be subagents there."""

    host = Qwen()
    for_waking: ClassVar = {"wake.sh": "scripts/wake.sh"}
    root_folder = "${CLAUDE_PLUGIN_ROOT}"
    """It puts the path into a hook's command as it is."""

    def texts(self, parts: Catalogue) -> Files:
        for path, content in super().texts({**parts, "agents": ()}):
            yield path, content.replace(b"$ARGUMENTS", b"{{args}}")

    def server(self) -> dict[str, Any]:
        """Otherwise the model would spend a request on finding each tool."""
        return {"command": "${extensionPath}/scripts/mcp", "args": [], "alwaysLoadTools": True}

    def hooks(self) -> dict[str, Any]:
        hooks = self.by_event(self._group)
        for event in ("SessionStart", "Stop"):
            command = f'sh "{self.root_folder}/scripts/wake.sh" {self.host.name} {event}'
            # From 1000 on, it reads a timeout as milliseconds.
            waker = {"command": command, "async": True, "timeout": 1000 * (WAKER_SECONDS + 60)}
            matcher = self.matcher(self.host.moments[event], "")
            hooks[event].append({**matcher, "hooks": [{"type": "command", **waker}]})
        return {"hooks": hooks}

    def matcher(self, moment: Moment, shells: str) -> dict[str, str]:
        # It also starts anew after compaction, but does not wait for that hook.
        names = (
            "startup|resume|clear" if moment == "start" else super().matcher(moment, shells).get("matcher")
        )
        return {"matcher": f"^({names})$"} if names else {}

    def _group(self, event: str, moment: Moment) -> dict[str, Any]:
        command = f'sh "{self.root_folder}/scripts/hook.sh" {self.host.name} {event} {moment}; exit 0'
        hook = {"type": "command", "command": command, "timeout": seconds_for(moment)}
        return {**self.matcher(moment, "run_shell_command"), "hooks": [hook]}


class OpenCodeLayout(OnePluginLayout):
    """Only `init -g` installs it, so it needs no scripts that install `mailbox`."""

    host = opencode.OpenCode()
    hooks_file = None

    def files(self) -> Files:
        yield from super().files()
        yield f"{self.folder(CORE)}/{opencode.CODE}", self.source(f"marketplace/opencode/{opencode.CODE}")

    def texts(self, parts: Catalogue) -> Files:
        return self.skills(parts)

    def manifest(self, name: str) -> dict[str, Any]:
        """Our code reads it, not OpenCode."""
        agents = self._settings("agents", "agents", "prompt")
        return {
            **self.about(name),
            "server": SERVER,
            "sessionVariable": host_sessions.SHELL_VARIABLES[self.host.name][0],
            "sessionArgument": host_sessions.ID_ARGUMENT,
            "editTools": self.host.edit_tools,
            "askingTools": [f"{SERVER}_teammate"],
            "permissionFile": opencode.PERMISSION_FILE,
            "commands": self._settings("commands", "marketplace/commands", "template"),
            "agents": {agent: {**settings, "mode": "all"} for agent, settings in agents.items()},
        }

    def _settings(self, kind: str, folder: str, key_of_body: str) -> dict[str, dict[str, str]]:
        names = (name for parts in self.catalogue["plugins"].values() for name in parts.get(kind, ()))
        texts = {name: self.description_and_body(f"{folder}/{name}.md") for name in names}
        return {name: {"description": about, key_of_body: body} for name, (about, body) in texts.items()}


LAYOUTS = (ClaudeLayout, CopilotLayout, CodexLayout, GeminiLayout, QwenLayout, OpenCodeLayout)
