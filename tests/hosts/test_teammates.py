"""What keeps a teammate from being started, and a stranger's process from being ended. No host runs here."""

import json
import os
import subprocess
import sys

import pytest

from ainbox._core.system import process_tree, processes

from support import Agent, eventually, git, repository
from support.mcp_client import Client

pytestmark = pytest.mark.posix
START = ("teammate", "start", "--host=claude", "--name=ann", "--body=Go")


@pytest.fixture
def lead(home, tmp_path, monkeypatch):
    monkeypatch.setenv("MAILBOX_CLAUDE_BIN", "false")
    lead = Agent("lead", repository(tmp_path / "lead"), named=False)
    lead.run("init", "--private")
    yield lead
    lead.stop_all()
    for one in lead.json("teammate", "list"):
        lead.run("teammate", "stop", "--name", one["name"])


def tool_of(agent):
    tools = Client(agent).request("tools/list")["result"]["tools"]
    return next((tool for tool in tools if tool["name"] == "teammate"), None)


def test_only_the_person_turns_them_on_and_allow_leaves_them_out(lead, home):
    (lead.box / "config.yaml").write_text("teammates: true\n")
    assert "Teammates are off" in lead.fails(3, *START, env={"MAILBOX_TEAMMATES": "true"})
    assert tool_of(lead) is None
    for change in (("teammates", "true"), ("teammate_claude_args", "--dangerously-skip-permissions")):
        assert "Only the person" in lead.fails(
            3, "config", "-g", "--set", *change, env={"CODEX_THREAD_ID": 1}
        )

    lead.run("config", "-g", "--set", "teammates", "true")
    tool = tool_of(lead)
    assert tool["annotations"]["destructiveHint"]
    assert len(json.dumps(tool, separators=(",", ":"))) <= 480
    (home / ".claude").mkdir()
    lead.run("init", "-g", "--allow", env={"PATH": "", "MAILBOX_CLAUDE_BIN": ""})
    rules = (home / ".claude" / "settings.json").read_text()
    assert "__send" in rules
    assert "teammate" not in rules


def test_a_refused_start_names_the_next_step_and_leaves_nothing(lead, tmp_path):
    lead.run("config", "-g", "--set", "teammates", "true")
    brought = lead.folder / "claude"
    brought.write_text("#!/bin/sh\n")
    brought.chmod(0o755)
    start = ("teammate", "start", "--host=claude", "--body=Go")
    assert "letters, digits" in lead.fails(3, *start, "--name=../x")
    assert "in use" in lead.fails(4, *start, "--name=lead")
    assert "no model's name" in lead.fails(3, *START, "--model=--yolo")
    assert "Install it" in lead.fails(1, *START, env={"MAILBOX_CLAUDE_BIN": "", "PATH": tmp_path})
    assert "inside the project" in lead.fails(3, *START, env={"MAILBOX_CLAUDE_BIN": brought})
    assert "inside the project" in lead.fails(3, *START, env={"CLAUDE_CONFIG_DIR": "mine"})
    assert "use the MCP tool `teammate`" in lead.fails(6, *START, env={"SANDBOX_RUNTIME": 1})
    lead.run("config", "--set", "encrypt", "true")
    assert "key" in lead.fails(3, *START)
    assert (lead.json("teammate", "list"), git(lead.folder, "branch", "--list", "teammate/*")) == ([], "")


def test_stop_spares_a_process_that_has_the_supervisors_id_and_frees_tasks_without_a_worktree(lead, home):
    lead.run("config", "-g", "--set", "teammates", "true")
    lead.run("task", "add", "--title", "Build", "--key", "build")
    client = Client(lead)
    call = {"action": "start", "host": "claude", "name": "ann", "task": "build"}
    client.request("tools/call", {"name": "teammate", "arguments": call})
    (report,) = lead.json("next")["items"]
    assert 'ann has not taken the task "Build"' in report["subject"]
    assert "exited with status 1" in report["body"]

    (path,) = home.glob(".local/state/ainbox/teammates/*/teammate.json")
    record = json.loads(path.read_text())
    eventually(lambda: processes.condition(record["supervisor"]) == "ended")
    path.write_text(json.dumps(record | {"state": "idle", "supervisor": processes.mark(client.process.pid)}))
    assert lead.json("teammate", "list")[0]["state"] == "killed"
    git(lead.folder, "worktree", "remove", record["folder"])
    lead.run("teammate", "stop", "--name", "ann", "--remove")
    assert client.process.poll() is None
    assert lead.json("task", "show", "--id", "build")["owner"] is None


def test_without_proc_a_tagged_process_is_found_by_ps(monkeypatch):
    monkeypatch.setattr(processes, "has_proc", lambda: False)
    tag, command = os.urandom(12).hex(), [sys.executable, "-c", "input()"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, env={"TAG": tag}) as ours,
        subprocess.Popen(command, stdin=subprocess.PIPE) as other,
    ):
        process_tree.end(f"TAG={tag}", None, sparing=f"no {tag}")
        assert (ours.poll(), other.poll()) == (-15, None)
