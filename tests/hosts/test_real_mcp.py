"""The MCP server inside the real hosts, with only the model scripted."""

import os
import re
import sysconfig

import pytest

from support import ROOT, eventually
from support.scripted_model import Shell, Tool

pytestmark = pytest.mark.posix


@pytest.mark.parametrize(
    ("name", "prefix"), [("claude", "mcp__plugin_ainbox_ainbox__"), ("copilot", "ainbox-")]
)
def test_the_tools_serve_the_project_under_the_sessions_name(real, model, alice, bob, name, prefix):
    host = real(name)
    host.env["PATH"] += os.pathsep + sysconfig.get_path("scripts")
    host.install(ROOT)
    poll = alice.json("create-poll", "--question", "Which?", "--option", "a,b")["id"]
    asking = alice.start(
        "ask", "--to", "worker", "--subject", "Port?", "--body", "Of the proxy.", "--timeout", 280
    )
    journal = bob.box / "state" / "channel" / "worker.log"

    def once_pushed(request):
        eventually(lambda: journal.exists() and "received" in journal.read_text())
        return Tool(f"{prefix}wait", {"from": "alice"})

    def question(request):
        return re.findall(r'"id":"([0-9a-f-]{13})","from":"alice"', request.text)[0]

    answer = {"to": "alice", "subject": "Re: Port?", "body": "4821"}
    script = model.script(
        "Use the tools",
        Shell("mailbox name worker"),
        once_pushed,
        lambda request: Tool(f"{prefix}mark_read", {"id": question(request)}),
        lambda request: Tool(f"{prefix}reply", {**answer, "id": question(request)}),
        Tool(f"{prefix}vote", {"kind": "poll", "id": poll, "choice": "b", "as": "scout"}),
        Tool(f"{prefix}run", {"args": ["--run", "r1", "run-create", "--label", "Parser"]}),
    )
    host.prompt("Use the tools", bob.folder)

    assert "subject: Port?" in script.at(3).news
    assert asking.communicate(timeout=60)[0].endswith(b"\n4821\n")
    assert alice.json("show-poll", "--id", poll)["votes"]["voters"] == ["scout"]
    assert '"agent_id":"worker"' in script.at(6).news
    assert (bob.box / "runs.sqlite3").exists()
