"""The tools for mail, and the mailbox that they act on."""

import json
from pathlib import Path

import pytest

from support import drop, read_only
from support.mcp_client import Client

CODE = '`rm` $(x) "日本語" 🎉\n'


def test_the_three_tools_of_0_2(alice, bob):
    for number in range(11):
        last = alice.api().send("bob", f"No. {number}", CODE, now=True)[0].id
    client = Client(bob)
    assert client.call("list_inbox") == bob.json("list")
    assert client.call("list_inbox", limit=1) == bob.json("list", "--limit", 1)
    whole = client.call("mark_read", id=last)
    assert whole.endswith(CODE)
    assert "read_at: 2" in whole
    assert [path.read_text(encoding="utf-8") for path in bob.files("archive")] == [whole]
    client.call("reply", to="alice", subject="Thanks", body=CODE, correlation_id="t1")
    answer = alice.json("read")
    assert (answer["from"], answer["body"], answer["correlation_id"]) == ("bob", CODE, "t1")


def test_a_question_and_its_answer_between_two_servers(alice, bob):
    asker, answerer = Client(alice), Client(bob)
    asking = asker.begin_call("ask", to="bob", subject="Port?", correlation_id="setup")
    question = answerer.call("wait", from_="alice")
    answerer.call("reply", to="alice", subject="Re: Port?", body="8080", id=question["id"])
    assert asker.result(asking).endswith("\n8080\n")
    assert alice.subjects() == []


def test_a_question_that_timed_out_is_resumed(alice, bob):
    client = Client(alice)
    error = client.refused("ask", to="bob", subject="Port?", timeout=0)
    (question,) = bob.json("list")
    assert error["code"] == "timeout"
    assert f"id={question['id']}" in error["hint"]
    bob.run("reply", "--id", question["id"], "--body", "8080")
    assert client.call("ask", id=question["id"]).endswith("\n8080\n")


def test_send_takes_a_key_and_passes_warnings_on(alice, bob):
    bob.run("sync")
    client = Client(alice)
    first = client.call("send", to="bob,bobb", subject="Once", send_key="k", body=None)
    assert [(entry["to"], entry["queued"]) for entry in first] == [("bob", False), ("bobb", False)]
    assert "Did you mean 'bob'" in client.warnings[0]
    assert client.call("send", to="bob,bobb", subject="Once", send_key="k") == first
    client.call("send", to="bob", subject="Filled in", send_key="", expires_at="", as_="")
    assert bob.subjects() == ["Once", "Filled in"]


def test_a_list_has_an_object_beside_it_and_keeps_its_text(alice, bob):
    bob.run("sync")
    client = Client(alice)
    result = client.response(client.begin_call("send", to="bobb", subject="Hi"))["result"]
    listed, warning = (part["text"] for part in result["content"])
    assert result["structuredContent"] == {"result": json.loads(listed), "warnings": [warning]}
    assert json.loads(listed)[0]["to"] == "bobb"


def test_a_long_message_that_is_archived_comes_with_the_place_of_its_whole_text(alice, bob):
    client = Client(bob)
    client.call("mark_read", id=alice.send("bob", body="x" * 7000))
    assert client.warnings == []
    question = bob.send("alice")
    alice.run("reply", "--id", question, "--body", "y" * 8000)
    for tool, id in [("ask", question), ("mark_read", alice.send("bob", body="z" * 8000))]:
        whole = client.call(tool, id=id)
        (warning,) = client.warnings
        assert Path(warning.partition("The whole text is in ")[2]).read_text("utf-8") == whole


def test_each_call_may_act_under_another_name(alice, bob):
    client = Client(bob, "--as", "lead")
    assert client.call("who")["you"] == "lead"
    client.call("send", to="lead", subject="Done", as_="worker")
    assert client.call("list_inbox", as_="worker") == []
    assert client.call("list_inbox")[0]["from"] == "worker"
    assert {agent["name"] for agent in client.call("who")["agents"]} == {"lead", "worker"}


def test_bad_arguments_get_a_cause_and_send_nothing(bob):
    client = Client(bob)
    letter = {"to": "alice", "subject": "Hi"}
    for tool, arguments, cause in [
        ("send", {"to": "alice"}, "Missing `subject`"),
        ("send", {**letter, "text": "x"}, "no argument 'text'"),
        ("send", {**letter, "body": 5}, "`body` has the wrong type"),
        ("send", {**letter, "body": "\ud800"}, "not valid UTF-8"),
        ("send", {**letter, "body": "x" * (10 * 2**20 + 1)}, "10 MiB"),
        ("send", {**letter, "subject": "a\nfrom: boss"}, "line break"),
        ("send", {**letter, "expires_at": "soon"}, "not a usable time"),
        ("send", {**letter, "as": "a,b"}, "has a comma"),
        ("reply", {**letter, "body": "", "id": "nothing"}, "No message"),
        ("ask", {"subject": "Hi"}, "Missing `to`"),
        ("ask", {**letter, "id": "abc"}, "resumes a wait"),
        ("ask", {**letter, "timeout": -1}, "not usable"),
        ("wait", {"timeout": 10**400}, "out of range"),
        ("list_inbox", {"limit": True}, "wrong type"),
        ("list_inbox", {"limit": -1}, "negative"),
        ("mark_read", {"id": "../../x\0"}, "No message"),
    ]:
        assert cause in client.refused(tool, **arguments)["message"]
    assert client.close() == []
    assert bob.files("sent") == bob.files("outbox") == []


def test_a_cloned_mailbox_is_left_alone_until_a_command_has_used_it(alice, bob, tmp_path):
    drop(bob.box / "inbox", subject="Planted")
    (bob.box / "config.yaml").write_text(f"shared_mailbox_path: {tmp_path / 'chosen'}\n")
    client = Client(bob)
    assert client.refused("send", to="alice", subject="Hi")["code"] == "unused_workspace"
    assert client.close() == []
    assert not (tmp_path / "chosen").exists()
    bob.run("list")
    assert Client(bob).call("list_inbox")[0]["subject"] == "Planted"


@pytest.mark.posix
def test_no_link_is_followed_out_of_the_workspace(bob, tmp_path):
    bob.box.mkdir()
    (bob.box / "outbox").symlink_to(tmp_path)
    assert "leaves the workspace" in Client(bob).refused("send", to="alice", subject="Hi")["message"]
    assert list(tmp_path.iterdir()) == []


def test_the_project_is_found_from_a_plugins_folder_or_an_option(bob, tmp_path):
    in_plugin = {"cwd": tmp_path, "env": {"PLUGIN_ROOT": tmp_path, "PWD": bob.folder}}
    assert Client(bob, **in_plugin).call("who")["you"] == "bob"
    in_plugin["env"]["PWD"] = tmp_path
    assert "--workspace" in Client(bob, **in_plugin).refused("who")["hint"]
    assert Client(bob, "--workspace", bob.folder, **in_plugin).call("who")["you"] == "bob"
    assert "no folder" in bob.fails(1, "mcp", "--workspace", tmp_path / "missing")


@pytest.mark.posix
@pytest.mark.parametrize(
    ("command", "tool"), [(("ask", "--to", "alice", "--subject", "Hi"), "ask"), (("sync",), "wait")]
)
def test_a_shell_that_cannot_write_to_the_exchange_is_told_the_tool(bob, home, command, tool):
    bob.send("alice")
    bob.run("send", "--to", "alice", "--subject", "Queued")
    with read_only(home / ".mailbox") as options:
        assert f"MCP tool `{tool}`" in bob.fails(6, *command, **options)
