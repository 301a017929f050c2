"""Every MCP tool in every real host: the model gets the server's own text, and no error."""

import pytest

from support import ROOT, drop, repository
from support.mcp_client import Client
from support.scripted_model import Tool

pytestmark = pytest.mark.linux

PREFIXES = {
    "claude": "mcp__plugin_ainbox_ainbox__",
    "copilot": "ainbox-",
    "codex": "mcp__ainbox.",
    "gemini": "mcp_ainbox_",
}


@pytest.mark.parametrize("name", PREFIXES)
def test_each_tool_gives_the_model_a_success(real, model, agent, alice, tmp_path, name):
    host = real(name).with_mailbox()
    host.install(ROOT)
    worker = agent("worker", folder=repository(tmp_path / "project"))
    poll = worker.json("create-poll", "--question", "Tabs?", "--option", "a,b")["id"]
    question = worker.send("alice", "Port?")
    alice.run("reply", "--id", question, "--body", "It is 4821.")
    letter = alice.send("worker", "Plan", "--correlation-id", "plan", body="Parse first.")
    drop(worker.box / "inbox", id="long", to="worker", body="A long line.\n" * 3000)
    alice.send("worker", "Last")
    # Each call, and what only its success shows.
    calls = [
        ("who", {}, '{"you":"worker"'),
        ("brief", {}, "Tabs?"),
        ("list_inbox", {}, '"subject":"Plan"'),
        ("wait", {"correlation_id": "plan"}, f'"id":"{letter}"'),
        ("mark_read", {"id": letter}, "Parse first."),
        ("mark_read", {"id": "long"}, "The whole text is in"),
        ("ask", {"id": question}, "It is 4821."),
        ("send", {"to": "alicee", "subject": "Astray"}, "Did you mean"),
        ("send", {"to": "alice", "subject": "Sent"}, '"to":"alice","queued":false}]'),
        ("reply", {"to": "alice", "subject": "Re", "body": "Yes.", "id": letter}, '"queued":false}]'),
        ("retract", {"id": question}, f'"id":"{question}","to":"alice"'),
        ("ballots", {}, f'"id":"{poll}"'),
        ("vote", {"kind": "poll", "id": poll, "choice": "a"}, '"voters":["worker"]'),
        ("close_ballot", {"kind": "poll", "id": poll}, '"status":"closed"'),
        ("ballots", {}, "[]"),
        ("create_ballot", {"kind": "poll", "topic": "Next?", "choices": ["c", "d"]}, '"question":"Next?"'),
        ("reservations", {"action": "reserve", "paths": ["parser.py"]}, "Reserved"),
        ("task", {"action": "add", "id": "p", "title": "Parse"}, "Task p is ready"),
        ("run", {"args": ["--run", "r1", "run-create", "--label", "Parser"]}, '"ok":true'),
        ("next", {"timeout": 0}, "] mail from alice: Last"),
    ]
    offered = Client(alice).request("tools/list")["result"]["tools"]
    assert {tool for tool, *_ in calls} == {tool["name"] for tool in offered}

    steps = [Tool(PREFIXES[name] + tool, {**arguments, "as": "worker"}) for tool, arguments, _ in calls]
    script = model.script("Use the tools", *steps)
    host.prompt("Use the tools", worker.folder)

    got = [script.at(number + 1).news for number in range(len(calls))]
    assert [(call, news) for call, news in zip(calls, got, strict=True) if call[2] not in news] == []
    assert [news for news in got if "error" in news.lower() or '{"result":' in news] == []
