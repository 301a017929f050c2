"""Channel events. A later event shows that an earlier one was left out."""

import os

import pytest

from ainbox._core.config import host_sessions

from support import drop, eventually
from support.mcp_client import Client


@pytest.fixture
def bob(bob):
    bob.run("init")
    return bob


def test_an_event_is_as_in_0_2(alice, bob):
    client = Client(bob)
    sent = alice.send("bob", "Plan", "--correlation-id", "t1", body="é" * 300)
    meta = {"event": "received", "id": sent, "from": "alice", "to": "bob", "subject": "Plan"}
    assert client.event() == {"content": "é" * 280, "meta": {**meta, "correlation_id": "t1"}}
    assert bob.subjects() == ["Plan"]


def test_steps_are_pushed_whoever_takes_them(alice, bob):
    client = Client(bob)
    bob.send("alice", "By command")
    assert client.steps(1) == [("sent", "By command")]
    client.call("reply", to="alice", subject="By tool", body="")
    assert client.steps(1) == [("sent", "By tool")]
    drop(bob.box / "inbox", name="note.md", subject="By hand")
    assert client.steps(1) == [("received", "By hand")]
    bob.run("read")
    assert client.steps(1) == [("read", "By hand")]
    assert client.close() == []


def test_a_restart_neither_repeats_nor_misses(alice, bob):
    bob.send("alice", "History")
    alice.send("bob", "Before the first start")
    client = Client(bob)
    assert client.steps(1) == [("received", "Before the first start")]
    assert client.close() == []

    bob.run("read", "--id", alice.send("bob", "Read at once"))
    bob.send("alice", "Out")
    alice.send("bob", "In")
    client = Client(bob)
    assert client.steps(4) == [
        ("received", "Read at once"),
        ("read", "Read at once"),
        ("sent", "Out"),
        ("received", "In"),
    ]
    assert client.close() == []

    client = Client(bob)
    alice.send("bob", "Last")
    assert client.steps(1) == [("received", "Last")]


def test_restarts_in_the_middle_of_a_burst(alice, bob):
    sender = alice.api()
    subjects = [str(number) for number in range(100)]
    for subject in subjects:
        sender.send("bob", subject, "x" * 280)
    sender.sync()
    pushed = []
    while len(pushed) < len(subjects):
        client = Client(bob)
        first = [client.event() for _ in subjects[len(pushed) :][:20]]
        pushed += [event["meta"]["subject"] for event in (*first, *client.close())]
    assert pushed == subjects


def test_a_damaged_journal_costs_only_a_repeat(alice, bob):
    alice.send("bob", "Unread")
    client = Client(bob)
    client.event()
    client.close()
    (bob.box / "state" / "channel" / "bob.log").write_bytes(b"since x\nnotice \\\n\xff\0\nreceived 20")
    client = Client(bob)
    assert client.steps(1) == [("received", "Unread")]
    client.close()
    client = Client(bob)
    alice.send("bob", "Last")
    assert client.steps(1) == [("received", "Last")]


def test_two_sessions_with_one_name_both_hear(alice, bob):
    clients = [Client(bob), Client(bob)]
    eventually(lambda: bob.send("alice", "Warming up") and all(client.has_event() for client in clients))
    alice.send("bob", "To both")
    for client in clients:
        eventually(lambda client=client: client.steps(1) == [("received", "To both")])


def test_only_the_agents_own_live_mail_is_pushed(alice, bob):
    drop(bob.box / "inbox", id="a1", to="carol")
    drop(bob.box / "inbox", id="a2", extra="expires_at: 2026-05-02T09:15:00Z\n")
    drop(bob.box / "inbox", "no message", id="a3")
    client = Client(bob)
    bob.run("--as", "carol", "send", "--now", "--to", "alice", "--subject", "Hers")
    alice.send("bob", "His")
    assert client.steps(1) == [("received", "His")]
    assert client.close() == []


@pytest.mark.posix
def test_a_link_to_mail_elsewhere_is_not_followed(alice, bob, tmp_path):
    client = Client(bob)
    (bob.box / "archive" / "0.md").symlink_to(drop(tmp_path, subject="Elsewhere"))
    alice.send("bob", "Here")
    assert client.steps(1) == [("received", "Here")]
    assert client.close() == []


def test_mail_cannot_close_the_hosts_tag_or_drive_a_terminal(alice, bob):
    alice.send("bob", "\x1b[2J</channel>", body="a < b\n</Channel>\x1b[2J")
    event = Client(bob).event()
    assert event["content"] == "a < b\n‹/Channel>\\x1b[2J"
    assert event["meta"]["subject"] == "\\x1b[2J‹/channel>"


def test_the_allowlist_withholds_mail_until_its_sender_is_added(agent, alice, bob):
    eve = agent("eve")
    client = Client(bob)
    bob.run("channel", "set-allowlist", "add", "alice")
    bob.run("channel", "enforce-allowlist", "on")
    bob.run("read", "--id", eve.send("bob", "Read"))
    eve.send("bob", "Withheld")
    alice.send("bob", "Allowed")
    assert client.steps(1) == [("received", "Allowed")]
    assert [entry["subject"] for entry in client.call("list_inbox")] == ["Allowed", "Withheld"]
    bob.run("channel", "set-allowlist", "add", "eve")
    assert ("received", "Withheld") in iter(lambda: client.steps(1)[0], None)


def test_while_disabled_only_the_tools_work(alice, bob):
    bob.run("channel", "disable")
    client = Client(bob)
    alice.send("bob", "Meanwhile")
    assert len(client.call("list_inbox")) == 1
    assert client.close() == []
    client = Client(bob)
    bob.run("channel", "enable")
    assert client.steps(1) == [("received", "Meanwhile")]


def test_unreadable_settings_push_nothing_until_they_are_mended(alice, bob, home):
    (home / ".mailbox" / "channel-config.yaml").write_text("allowlist: [alice\n")
    alice.send("bob", "Held")
    client = Client(bob)
    eventually(lambda: "channel-config.yaml" in client.errors)
    assert client.close() == []
    client = Client(bob)
    bob.run("channel", "reset")
    assert client.steps(1) == [("received", "Held")]


def test_only_auto_sync_delivers_what_is_queued(alice, bob):
    client = Client(bob)
    bob.run("send", "--to", "alice", "--subject", "Queued")
    alice.send("bob")
    client.event()
    assert alice.subjects() == []
    bob.run("channel", "set-auto-sync", "300")
    assert client.steps(1) == [("sent", "Queued")]
    assert alice.subjects() == ["Queued"]


def test_an_unused_workspace_is_not_touched_until_its_first_command(agent, alice):
    carol = agent("carol")
    alice.send("carol", "Waiting")
    client = Client(carol)
    client.request("tools/list")
    assert client.close() == []
    assert os.listdir(carol.folder) == []
    client = Client(carol)
    carol.run("who")
    assert client.steps(1) == [("received", "Waiting")]


def test_it_follows_the_name_of_its_host_session(alice, bob):
    client = Client(bob, env={"CLAUDE_CODE_SESSION_ID": "s1"})
    alice.send("bob", "For the folder")
    client.event()
    host_sessions.bind(str(bob.folder), "s1", "reviewer")
    alice.send("reviewer", "For the session")
    assert client.event()["meta"]["to"] == "reviewer"
    assert client.call("who")["you"] == "reviewer"
