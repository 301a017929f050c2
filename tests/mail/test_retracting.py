"""Urgent mail, and taking a message back."""

import json

import pytest

from support import drop
from support.crypto import SECRET, edit, in_transit, require_signed, with_keys
from support.hooks import HostSession


def test_urgent_mail_leaves_at_once_and_goes_first(alice, bob):
    alice.send("bob", "Plain")
    draft = drop(alice.folder, "---\nto: bob\nsubject: Drafted\nUrgent: yes\n---\nNow.", name="draft.md")
    line = json.dumps({"to": "bob", "subject": "Batched", "urgent": True})
    alice.run("send", "--urgent", "--to", "bob", "--subject", "Typed")
    alice.run("send", "--draft", draft)
    alice.run("send", "--batch", "-", stdin=line)
    assert not alice.files("outbox")
    bob.api().sync()
    assert [notice.summary for notice in bob.notices()] == ["Typed", "Drafted", "Batched", "Plain"]


@pytest.mark.parametrize("place", ["outbox", "exchange", "inbox"])
def test_unread_it_is_never_shown(alice, bob, place):
    (wrong,) = alice.api().send("bob", SECRET, SECRET, now=place != "outbox")
    if place == "inbox":
        bob.api().sync()
    for _ in range(2):
        assert alice.run("retract", "--id", wrong.id[:-2]).out == "Retracted from bob.\n"
    alice.api().sync()
    assert bob.subjects() == []
    for line in (["search", "--from", "alice"], ["brief"], ["status"], ["thread", "--id", wrong.id]):
        assert SECRET not in bob.run(*line, status=None).out
    bob.fails(1, "read", "--id", wrong.id)
    assert alice.json("status", "--id", wrong.id)["state"] == "retracted"
    alice.fails(1, "resend", "--id", wrong.id)


@pytest.mark.parametrize("how", ["read", "hook"])
def test_a_reader_who_has_seen_it_is_told(alice, bob, how):
    bob.run("list")
    bob.run("init")
    wrong = alice.send("bob", "Drop the table", body="At once. " * 500)
    assert "At once." in (bob.run("read").out if how == "read" else HostSession(bob)("start"))
    alice.api().retract(wrong)
    (told,) = bob.api().list()
    assert (told.subject, told.in_reply_to) == ("Retracted: Drop the table", wrong)
    assert "cannot be retracted" in alice.fails(3, "retract", "--id", told.id)


def test_every_copy_goes_and_no_other_message(alice, bob, agent):
    first, second = (alice.api().send("bob,carol", "Same", correlation_id="t", now=True) for _ in range(2))
    assert [one["id"] for one in alice.json("retract", "--id", first[1].id)] == [one.id for one in first]
    assert [one.id for reader in (bob, agent("carol")) for one in reader.api().list()] == [
        one.id for one in second
    ]


@pytest.mark.parametrize("where", ["folder", pytest.param("nats", marks=pytest.mark.slow)])
def test_a_sealed_and_signed_question_is_no_longer_owed(alice, bob, home, where, request):
    if where == "nats":
        request.getfixturevalue("over_nats")
    with_keys(alice, bob)
    require_signed(home)
    alice.run("ask", "--to", "bob", "--subject", SECRET, "--encrypt", "--timeout", 0, status=5)
    (question,) = bob.api().list()
    assert question.id in bob.run("brief").out
    assert "Only its sender" in bob.fails(1, "retract", "--id", question.id)
    alice.run("retract", "--id", question.id)
    assert all(SECRET not in path.read_text() for path in alice.files("sent"))
    assert (bob.subjects(), question.id in bob.run("brief").out) == ([], False)


def test_signed_mail_needs_a_signed_retraction(alice, bob, exchange):
    with_keys(alice, bob)
    kept = alice.send("bob", "Kept")
    bob.api().sync()
    alice.api().retract(kept)
    edit(in_transit(exchange), "signature:", "note:")
    assert "Kept" in bob.subjects()


@pytest.mark.posix
def test_a_reader_with_0_3_gets_it_as_mail(alice, bob, release_0_3):
    alice.api().retract(alice.send("bob", "Wrong", "--urgent"))
    assert bob.subjects(command=release_0_3.command) == ["Wrong", "Retracted: Wrong"]
