"""Every feature that uses the exchange, end to end on a NATS server."""

import pytest

from support import drop, eventually, finish
from support.hooks import UNHURRIED, HostSession
from support.mcp_client import Client, Lines


@pytest.fixture(autouse=True)
def no_folder_is_shared(over_nats, home):
    yield
    assert not (home / ".mailbox" / "shared").exists()


def test_mail_goes_from_outbox_to_archive_with_receipts(alice, bob):
    bob.api().sync()
    sent = alice.json("send", "--to", "bob", "--subject", "Plan", "--body", "Ship it.")[0]["id"]
    assert alice.json("sync")["pushed"] == 1
    assert (len(alice.files("outbox")), len(alice.files("sent"))) == (0, 1)
    assert alice.json("status", "--id", sent)["state"] == "waiting"
    assert bob.json("read")["body"] == "Ship it.\n"
    assert bob.files("archive")[0].read_text().endswith("Ship it.\n")
    assert alice.json("status", "--id", sent)["state"] == "read"
    assert {entry["name"] for entry in alice.json("who")} == {"alice", "bob"}


def test_a_resend_reaches_a_new_workspace_at_once(alice, bob, agent, tmp_path):
    (sent,) = alice.api().send("bob", "Plan", now=True)
    assert bob.api().sync().pulled == 1
    alice.run("resend", "--id", sent.id)
    assert agent("bob", folder=tmp_path).subjects() == ["Plan"]


def test_ask_and_wait(alice, bob):
    waiting = bob.start("wait", "--timeout", 100)
    asking = alice.start("ask", "--to", "bob", "--subject", "Which?", "--body", "A or B", "--format", "json")
    assert "Which?" in finish(waiting).out
    assert "alice" in bob.run("brief").out
    bob.api().reply(bob.api().read().id, "B")
    assert finish(asking).json()["body"] == "B\n"


def test_expired_mail_is_replaced_by_one_notice_whoever_finds_it(alice, bob, agent):
    (sent,) = alice.api().send("bob", "Soon stale", expires_at="3s", now=True)
    dead_letters = agent("dlq").api()
    (notice,) = eventually(dead_letters.list)
    assert notice.fields["original_id"] == sent.id
    assert bob.api().list() == []
    assert dead_letters.list() == [notice]


def test_a_broadcast_reaches_a_group_and_everyone(alice, bob, agent):
    carol = agent("carol")
    for one in (bob, carol):
        one.api().sync()
    alice.run("group", "add", "reviewers", "carol")
    alice.send("@reviewers", "To some")
    alice.send("@all", "To all")
    assert (bob.subjects(), carol.subjects()) == (["To all"], ["To some", "To all"])


def test_a_vote_opens_a_gate_and_everyone_gets_the_outcome(alice, bob):
    motion = alice.json("create-motion", "--title", "Deploy", "--scope", "deploy", "--participant", "bob")[
        "id"
    ]
    assert "bob" in alice.run("gate", "--scope", "deploy", status=4).out
    gate = alice.start("gate", "--scope", "deploy", "--timeout-seconds", 100)
    bob.run("vote-motion", "--id", motion, "--vote", "yes")
    assert finish(gate).status == 0
    assert bob.subjects() == ["Motion open: Deploy", "Motion accepted: Deploy"]


def test_a_reservation_holds_until_released(alice, agent):
    bob = agent("bob", folder=alice.folder)
    alice.run("reserve", "src/**")
    assert "alice" in bob.fails(4, "reserve", "src/app.py")
    bob.run("list")
    session = HostSession(bob, env={"MAILBOX_AGENT_ID": "bob"})
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(bob.folder / "src" / "app.py")}}
    assert "alice holds" in session.hook("PreToolUse", options=UNHURRIED, **edit).out
    waiting = bob.start("reserve", "src/app.py", "--wait", 100)
    alice.run("release", "src/**")
    assert finish(waiting).status == 0


def test_sealed_mail_is_verified_and_unreadable_on_the_server(alice, bob, nats_server):
    for one in (alice, bob):
        one.run("keys", "init")
    alice.run("config", "-g", "--set", "require_signed", "true")
    alice.send("bob", "Token", "--encrypt", body="xylophone")
    stored = b"".join(path.read_bytes() for path in nats_server.folder.rglob("*.blk"))
    assert b"encrypted: age" in stored
    assert b"xylophone" not in stored
    shown = bob.json("read")
    assert (shown["body"], shown["signature"], shown["encrypted"]) == ("xylophone\n", "verified", True)


def test_a_hook_pushes_pulls_and_announces(alice, bob):
    bob.run("init")
    session = HostSession(bob)
    drop(bob.box / "outbox", to="alice", subject="Queued")
    alice.send("bob", "Plan")
    assert "Plan" in session.hook("tool", options=UNHURRIED).out
    assert alice.subjects() == ["Queued"]


def test_the_channel_and_watch_push_mail_and_ballots(alice, bob):
    bob.run("init")
    client, watch = Client(bob), Lines(alice.start("watch", "--format", "json"))
    sent = alice.send("bob", "Plan")
    assert client.steps(1) == [("received", "Plan")]
    client.call("reply", to="alice", subject="Agreed", body="Yes.")
    assert eventually(lambda: (event := watch.json())["event"] == "received" and event)["subject"] == "Agreed"
    alice.run("create-poll", "--question", "Lunch?", "--option", "a,b", "--participant", "bob")
    assert eventually(lambda: client.event()["meta"]["event"] == "notice")
    assert sent in bob.run("list").out
