"""Encrypted and signed mail in events and tools."""

import pytest

from support import drop, letter
from support.crypto import SECRET, files_holding, require_signed, with_keys
from support.hooks import HostSession
from support.mcp_client import Client, Lines


@pytest.fixture(autouse=True)
def keys(alice, bob):
    with_keys(alice, bob)
    bob.run("sync")


def test_an_encrypted_question_is_announced_blank_and_answered_encrypted(alice, bob, home):
    asker, answerer = Client(alice), Client(bob)
    asking = asker.begin_call("ask", to="bob", subject=SECRET, body=SECRET, encrypt=True)
    event = answerer.event()
    assert (event["content"], event["meta"]["subject"]) == ("", "(encrypted)")
    after_compaction = HostSession(bob)("start", source="compact")
    assert (after_compaction.count("(encrypted)"), SECRET in after_compaction) == (2, False)
    assert SECRET in answerer.call("mark_read", id=event["meta"]["id"])
    answerer.call("reply", to="alice", subject="Re", body=SECRET, id=event["meta"]["id"])
    assert asker.result(asking).endswith(f"{SECRET}\n")
    assert files_holding(SECRET, home, alice.folder, bob.folder) == []


def test_watch_shows_what_list_would(alice, bob):
    alice.send("bob", SECRET, "--encrypt")
    assert Lines(bob.start("watch")).line().endswith(f"verified,encrypted  alice -> bob: {SECRET}")


def test_forged_mail_is_never_pushed_under_the_policy(alice, bob, home):
    require_signed(home)
    drop(bob.box / "inbox", subject="Forged")
    alice.send("bob", "Signed")
    client = Client(bob)
    assert client.steps(1) == [("received", "Signed")]
    assert client.close() == []


def test_a_long_encrypted_message_names_the_command_that_opens_it(alice, bob):
    sent, client = alice.send("bob", "Long", "--encrypt", body="x" * 9000), Client(bob)
    client.call("mark_read", id=sent)
    assert f"`mailbox --as bob read --id {sent} > FILE`" in client.warnings[0]
    assert "x" * 9000 in bob.run("--as", "bob", "read", "--id", sent).out


def test_a_running_server_seals_queued_mail_once_encrypt_is_set(alice, bob, exchange):
    bob.run("sync")
    client = Client(bob)
    bob.run("channel", "set-auto-sync", "300")
    bob.run("send", "--to", "alice", "--subject", "Before", "--body", "Plain.")
    assert client.steps(1) == [("sent", "Before")]
    bob.run("config", "-g", "--set", "encrypt", "true")
    drop(bob.box / "outbox", letter(to="alice", body=SECRET).replace("from: alice", "from: bob"))
    assert client.event()["meta"]["event"] == "sent"
    assert files_holding(SECRET, exchange) == []
    assert alice.json("read", "--id", "aaaa0000-0001")["body"].strip() == SECRET
