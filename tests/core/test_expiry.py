"""Expired mail becomes exactly one notice to `dlq`."""

from datetime import datetime, timedelta, timezone

import pytest

from support import drop, finish, letter, messages_in

PAST = "expires_at: 2026-05-03T00:00:00Z\n"


@pytest.fixture
def dlq(agent):
    return agent("dlq")


@pytest.mark.parametrize("where", ["outbox", "exchange", "inbox"])
def test_an_expired_message_is_replaced_by_a_notice(bob, dlq, exchange, where):
    path = drop(exchange if where == "exchange" else bob.box / where, subject="Re: late", extra=PAST)
    original = path.read_text()
    assert bob.run("sync").out == "Sync complete: 0 pushed, 0 pulled\n"
    assert not path.exists()
    assert bob.subjects() == bob.files("sent") == []
    notice = dlq.json("read")
    assert (notice["from"], notice["subject"]) == ("mailbox-expiry", "Expired: Re: late")
    assert notice["correlation_id"] == "expired:aaaa0000-0001"
    assert notice["fields"] == {
        "message_type": "expired",
        "original_id": "aaaa0000-0001",
        "original_to": "bob",
        "original_from": "alice",
        "original_subject": "Re: late",
        "original_expires_at": "2026-05-03T00:00:00Z",
    }
    assert original in notice["body"]
    dlq.fails(1, "read")
    assert "nobody would read" in dlq.fails(3, "reply", "--id", notice["id"], "--body", "Why?")


def test_many_agents_noticing_together_make_one_notice(agent, dlq, exchange):
    for number in range(20):
        drop(exchange, id=f"m{number}", extra=PAST + f"correlation_id: t{number}\n")
    racers = [agent(f"agent{number}").start("sync") for number in range(6)]
    assert [finish(racer).status for racer in racers] == 6 * [0]
    assert len(messages_in(exchange)) == 20
    assert sorted(entry["correlation_id"] for entry in dlq.json("list", "--limit", 99)) == sorted(
        f"t{number}" for number in range(20)
    )


def test_mail_to_dlq_never_expires(dlq, exchange):
    drop(exchange, to="dlq", extra=PAST)
    assert dlq.subjects() == ["Hello"]


def test_an_expired_message_cannot_be_read_but_a_read_one_stays(bob):
    drop(bob.box / "inbox", id="unread", extra=PAST)
    drop(bob.box / "archive", id="read", extra=PAST)
    bob.fails(1, "read", "--id", "unread")
    assert bob.json("read", "--id", "read")["id"] == "read"


def test_the_largest_message_can_still_expire(bob, dlq, exchange):
    original = letter(subject="s" * 65_000, body="x" * (10 * 2**20 - 1) + "\n", extra=PAST)
    drop(exchange, original)
    bob.run("sync")
    assert original in dlq.json("read")["body"]


def test_an_expiry_may_have_an_offset_or_be_a_duration(alice, bob):
    alice.send("bob", "s", "--expires-at", "2099-01-01T02:00+02:00")
    assert bob.json("read")["expires_at"] == "2099-01-01T00:00:00Z"
    before = datetime.now(timezone.utc)
    alice.send("bob", "s", "--expires-at", "1h30m")
    expires_at = bob.api().read().expires_at - timedelta(minutes=90)
    assert before <= expires_at <= datetime.now(timezone.utc) + timedelta(seconds=1)


def test_an_expiry_in_the_past_is_pointed_out(alice, dlq):
    assert (
        "dlq" in alice.run("send", "--now", "--to", "bob", "--subject", "s", "--expires-at", "2001-01-01").err
    )
    assert dlq.subjects() == ["Expired: s"]
