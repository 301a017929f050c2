"""Ballots and runs, through tools and as notices."""

import shlex

import pytest

from support import read_only
from support.mcp_client import Client, Lines


def next_notice(client):
    return next(event for event in iter(client.event, None) if event["meta"]["event"] == "notice")["meta"]


def test_a_motion_from_creation_to_its_gate(alice, bob):
    proposer, voter = Client(alice), Client(bob)
    terms = {"topic": "Ship", "participants": ["bob"], "scope": "deploy"}
    motion = proposer.call("create_ballot", kind="motion", **terms)["motion"]["id"]
    assert [ballot["motion"]["id"] for ballot in voter.call("ballots")] == [motion]
    assert voter.call("ballots", scope="deploy") == bob.json("gate", "--scope", "deploy", status=4)
    assert voter.refused("vote", kind="motion", id=motion, choice="maybe")["code"] == "invalid_value"
    assert "Give one of poll" in voter.refused("vote", kind="law", id=motion, choice="yes")["hint"]
    voter.call("vote", kind="motion", id=motion, choice="yes", reason="Tested")
    assert proposer.call("ballots", kind="motion", id=motion) == alice.json("show-motion", "--id", motion)
    assert proposer.call("wait", correlation_id=f"motion:{motion}")["to"] == "alice"
    assert voter.call("ballots", scope="deploy") == bob.json("gate", "--scope", "deploy")


def test_a_poll_is_closed(alice):
    client = Client(alice)
    assert (
        "`choices[1]`" in client.refused("create_ballot", kind="poll", topic="?", choices=["a", 1])["message"]
    )
    poll = client.call("create_ballot", kind="poll", topic="Which?", choices=["a, b", "c"])["poll"]["id"]
    client.call("vote", kind="poll", id=poll, choice="a, b")
    assert client.call("close_ballot", kind="poll", id=poll)["votes"]["winner"] == "a, b"
    assert client.call("ballots") == []


@pytest.mark.posix
def test_a_sandboxed_voter_is_sent_to_the_tool(alice, bob, home):
    poll = alice.json("create-poll", "--question", "Which?", "--option", "a,b")["id"]
    with read_only(home / ".mailbox") as options:
        assert "MCP tool `vote`" in bob.fails(6, "vote-poll", "--id", poll, "--option", "a", **options)


def test_a_task_from_assignment_to_acceptance(alice):
    client = Client(alice)

    def run(line, **more):
        return client.call("run", args=["--run", "r1", *line.split()], **more)["data"]

    assert "run-create" in run("--help")["help"]
    run("run-create --label Parser")
    run("register --role teammate --lead alice", as_="w1")
    waiting = client.begin_call("run", args=["--run", "r1", "wait", "--timeout", "30"], as_="w1")
    run("assign --to w1 --send-key k", body="Write `it`.")
    task = client.result(waiting)["data"]["message"]
    assert (task["sender_id"], task["body"]) == ("alice", "Write `it`.")
    run(f"accept --id {task['id']} --as w1")
    assert [entry["state"] for entry in run("tasks")["tasks"]] == ["accepted"]
    assert client.refused("run", args=["--run", "r2", "inbox"])["code"] == "not_found"


def test_the_run_tool_creates_no_file_outside_the_project(alice, tmp_path):
    client, database = Client(alice), tmp_path / "runs.db"
    create = ["--run", "r1", "run-create", "--label", "x"]
    for named in (["--db", str(database)], [f"--db={database}"]):
        assert "outside the project" in client.refused("run", args=[*create, *named])["message"]
    assert list(tmp_path.iterdir()) == []
    alice.run("--db", database, *create)
    assert client.call("run", args=["--db", str(database), "--run", "r1", "inbox"])["ok"]


def test_a_notice_is_pushed_once_across_restarts_and_obeys_the_allowlist(agent, alice, bob):
    def open_poll(creator, question):
        creator.run("create-poll", "--question", question, "--option", "a,b", "--participant", "bob")

    bob.run("init")
    bob.run("channel", "set-allowlist", "add", "alice")
    bob.run("channel", "enforce-allowlist", "on")
    client = Client(bob)
    open_poll(agent("eve"), "Hers?")
    open_poll(alice, "First?")
    notice = next_notice(client)
    assert (notice["from"], notice["kind"]) == ("alice", "ballot")
    assert "First?" in bob.run(*shlex.split(notice["command"])[1:]).out
    client.close()
    open_poll(alice, "Second?")
    assert next_notice(Client(bob))["subject"].endswith("Second?")


def test_watch_tells_a_notice_that_only_the_clock_brings(alice):
    in_run = ("--run", "r1")
    alice.run(*in_run, "run-create", "--label", "x")
    watch = Lines(alice.start("watch", "--format", "json"))
    alice.run(*in_run, "send", "--to", "alice", "--type", "message", "--send-key", "k", stdin="Note")
    first = watch.json()
    assert (first["event"], first["from"], first["preview"]) == ("notice", "alice", "Note")
    alice.run(*in_run, "claim", "--lease-seconds", 1)
    assert watch.json()["preview"] == "Note"
