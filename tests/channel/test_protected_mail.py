"""Encrypted and signed mail in events and tools."""

import pytest
from mcp_support import Client, Lines

from crypto_support import SECRET, files_holding, require_signed, with_keys
from hook_support import HostSession
from support import drop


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
