"""Calling `mailbox hook` as a host would."""

import json
import sys

from support import eventually
from support.patching import patched

# Hosts' own words for: start, prompt, after a tool, stop, subagent start, end.
EVENTS = {
    "claude": ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SubagentStart", "SessionEnd"),
    "copilot": (
        "sessionStart",
        "userPromptSubmitted",
        "postToolUse",
        "agentStop",
        "subagentStart",
        "sessionEnd",
    ),
    "gemini": ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "BeforeTool", "SessionEnd"),
}
EVENTS["codex"] = EVENTS["claude"]
_SHELL_VARIABLES = {
    "claude": "CLAUDE_CODE_SESSION_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "gemini": "GEMINI_CLI",
}

LONG = "Use the new API. " * 70
"""A body that no hook shows whole, so that its notice names `next`."""

# On a busy machine a hook would run out of its time, and leave the work to a later one.
_WITH_TIME = {
    "ainbox._hosts.hooks.main.LIMIT_SECONDS": 1000,
    "ainbox._hosts.hooks.sync.SYNC_SECONDS": 100,
    "ainbox._hosts.hooks.run._NETWORK_SECONDS": 100,
}
UNHURRIED = {"command": patched(_WITH_TIME)}


class HostSession:
    """Each step returns what the model would be shown, or an empty string."""

    def __init__(self, agent, host="claude", id="session-1", subagent=None, env=None):
        self.agent, self.host, self.id, self.subagent, self.env = agent, host, id, subagent, env or {}
        self.events = dict(
            zip(("start", "prompt", "tool", "stop", "subagent", "end"), EVENTS[host], strict=True)
        )

    def payload(self, command="ls", **more):
        if self.host != "copilot":
            own = {"session_id": self.id, "tool_input": {"command": command}}
            own |= {"agent_id": self.subagent} if self.subagent else {}
        else:
            own = {"sessionId": self.subagent or self.id, "toolArgs": {"command": command}}
            own |= {"agentId": self.subagent, "parentAgentId": self.id} if self.subagent else {}
        return json.dumps({**own, "cwd": str(self.agent.folder), **more})

    def hook(self, moment, *, options=None, **fields):
        event = self.events.get(moment, moment)
        options = {"env": {"CLAUDE_PID": "", **self.env}, "cwd": self.agent.folder.parent, **(options or {})}
        return self.agent.run("hook", self.host, event, stdin=self.payload(**fields), **options)

    def __call__(self, moment, **fields):
        result = self.hook(moment, **fields)
        assert not result.err
        if not result.out:
            return ""
        answer = result.json()
        if moment == "stop":
            assert answer["decision"] == "block"
            return answer["reason"]
        return (answer if self.host == "copilot" else answer["hookSpecificOutput"])["additionalContext"]

    def shell(self, *arguments, **options):
        return self.agent.run(*arguments, env={**self.env, _SHELL_VARIABLES[self.host]: self.id}, **options)

    def imports(self, moment="tool"):
        result = self.hook(moment, options={"command": [sys.executable, "-X", "importtime", "-m", "ainbox"]})
        assert not result.out
        return {line.rpartition("|")[2].strip() for line in result.err.splitlines()}

    def settle(self):
        """Until hooks take the short way, which is the one that could miss a change."""
        eventually(lambda: "pluggy" not in self.imports())
