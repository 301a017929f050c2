"""What every kind of exchange must do. A new kind joins by adding itself to `open_exchange`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

from ainbox import InvalidValueError, Mailbox, Message
from ainbox._api import context_of

MOMENT = datetime(2026, 5, 2, tzinfo=timezone.utc)


@pytest.fixture(params=["folder", "nats"])
def open_exchange(request, tmp_path):
    """Each call opens the same exchange anew."""
    shared = tmp_path / "shared" if request.param == "folder" else request.getfixturevalue("over_nats")
    return lambda: context_of(Mailbox(tmp_path, "tester", shared=shared)).exchange


def message(number, to="bob", **changes):
    sent_at = MOMENT + timedelta(seconds=number)
    return Message(
        id=f"m{number}", to=to, sender="alice", subject="s", sent_at=sent_at, body="b\n", **changes
    )


def take(claims, acknowledge=True):
    taken = []
    for claiming in claims:
        with claiming as claim:
            for parcel in claim.parcels:
                taken.append(parcel.message)
                if acknowledge:
                    claim.acknowledge(parcel)
    return taken


def test_mail_is_handed_to_its_recipient_in_order_until_acknowledged(open_exchange):
    for_bob = [message(number) for number in range(300)]
    assert open_exchange().publish([*for_bob, message(999, "carol")]) == []
    assert take(open_exchange().claims("bob"), acknowledge=False) == for_bob
    assert take(open_exchange().claims("bob")) == for_bob
    assert take(open_exchange().claims("bob")) == []
    assert take(open_exchange().claims("carol")) == [message(999, "carol")]


def test_publishing_again_is_harmless_and_never_overwrites(open_exchange):
    exchange, impostor = open_exchange(), replace(message(1), body="other\n")
    exchange.check_writable()
    assert exchange.publish([message(1)]) == exchange.publish([message(1)]) == []
    assert exchange.publish([impostor, message(2)]) == [impostor]
    assert take(exchange.claims("bob")) == [message(1), message(2)]


def test_expired_mail_is_claimed_apart(open_exchange):
    exchange, expired = open_exchange(), message(1, expires_at=MOMENT)
    exchange.publish([expired, message(2)])
    assert take(exchange.claims("bob")) == [message(2)]
    assert take(exchange.expired_claims()) == [expired]
    assert take(exchange.expired_claims()) == []
    exchange.publish([message(3)])
    assert take(exchange.claims("bob")) == [message(3)]


def test_what_is_waiting_can_be_seen_without_taking_it(open_exchange):
    exchange = open_exchange()
    assert exchange.backlogs() == {}
    exchange.publish([message(1), message(2), message(3, "carol")])
    assert open_exchange().backlogs() == {"bob": (2, message(1).sent_at), "carol": (1, message(3).sent_at)}
    assert [open_exchange().holds(message(number)) for number in (1, 2, 9)] == [True, True, False]
    assert take(exchange.claims("bob")) == [message(1), message(2)]
    assert list(open_exchange().backlogs()) == ["carol"]
    assert [open_exchange().holds(one) for one in (message(1), message(3, "carol"))] == [False, True]


def test_any_name_has_mail_of_its_own(open_exchange):
    names = ["bob", "Bob", "bob.x", "*", ">", "a b", "=62ob", "設計", "é" * 128, "é" * 127]
    exchange = open_exchange()
    exchange.publish([message(number, name) for number, name in enumerate(names)])
    assert exchange.recipients() == sorted(names)
    for number, name in enumerate(names):
        assert take(exchange.claims(name)) == [message(number, name)]
    assert exchange.recipients() == []


def test_the_longest_messages_and_records_fit(open_exchange):
    exchange, text = open_exchange(), "0123456789abcdeé"[1:] * (10 * 1024 * 64 - 1) + "\n"
    large = [replace(message(1), body=text), message(2), replace(message(3, expires_at=MOMENT), body=text)]
    assert exchange.publish(large) == exchange.publish(large[:1]) == []
    assert exchange.publish([impostor := replace(large[0], body=text[1:])]) == [impostor]
    assert take(exchange.claims("bob")) + take(exchange.expired_claims()) == large
    assert exchange.put("things", "k", {"text": text}, replacing=None)
    assert open_exchange().records("things")[0].value == {"text": text}
    with pytest.raises(InvalidValueError, match="16 MiB"):
        exchange.put("things", "other", {"text": 2 * text}, replacing=None)


def test_mail_that_is_left_alone_holds_up_no_other(open_exchange):
    exchange, taken = open_exchange(), []
    exchange.publish([message(number) for number in range(600)])
    for claiming in exchange.claims("bob"):
        with claiming as claim:
            for parcel in claim.parcels:
                if parcel.message.sent_at >= message(300).sent_at:
                    taken.append(parcel.message)
                    claim.acknowledge(parcel)
    assert taken == [message(number) for number in range(300, 600)]
    assert take(exchange.claims("bob")) == [message(number) for number in range(300)]


def test_a_claim_that_ends_in_an_error_comes_free(open_exchange):
    open_exchange().publish([message(1)])

    def fail():
        for claiming in open_exchange().claims("bob"):
            with claiming:
                raise OSError("The disk is full")

    with pytest.raises(OSError, match="full"):
        fail()
    assert take(open_exchange().claims("bob")) == [message(1)]


def test_racing_claims_hand_out_each_message_once(open_exchange):
    for_bob = [message(number) for number in range(600)]
    open_exchange().publish(for_bob)
    with ThreadPoolExecutor(4) as pool:
        shares = pool.map(lambda _: take(open_exchange().claims("bob")), range(4))
    assert sorted((one for share in shares for one in share), key=lambda one: one.sent_at) == for_bob


def test_mail_that_comes_back_from_another_exchange_is_delivered_again(open_exchange):
    exchange = open_exchange()
    exchange.publish([message(1)])
    assert take(exchange.claims("bob")) == [message(1)]
    assert exchange.adopt([message(1)]) == exchange.adopt([message(1)]) == []
    assert take(exchange.claims("bob")) == [message(1)]


def test_a_deleted_record_is_not_listed_and_can_be_made_again(open_exchange):
    exchange = open_exchange()
    assert exchange.collections() == []
    for number in range(3):
        assert exchange.put("some-things", "k", {"n": number}, replacing=None)
        assert exchange.collections() == ["some-things"]
        assert exchange.delete("some-things", exchange.records("some-things")[0])
        assert exchange.records("some-things") == []


def test_a_record_changes_only_from_the_version_that_was_read(open_exchange):
    exchange = open_exchange()
    assert (exchange.get("things", "k"), exchange.records("things")) == (None, [])
    assert exchange.put("things", "k", {"n": 1}, replacing=None)
    assert not exchange.put("things", "k", {"n": 9}, replacing=None)
    first = exchange.get("things", "k")
    assert exchange.put("things", "k", {"n": 2}, replacing=first)
    assert not exchange.put("things", "k", {"n": 9}, replacing=first)
    assert not exchange.delete("things", first)
    assert open_exchange().get("things", "k").value == {"n": 2}
    assert exchange.delete("things", exchange.get("things", "k"))
    assert not exchange.put("things", "k", {"n": 9}, replacing=first)
    assert exchange.get("things", "k") is None


def test_any_string_is_a_key_of_its_own(open_exchange):
    keys = ["a", "A", "%61", "../a", ".", "", "nul", "a b.*>", "設計", "x" * 300, "x" * 301]
    exchange = open_exchange()
    for key in keys:
        assert exchange.put("things", key, {"key": key}, replacing=None)
    assert {record.key: record.value["key"] for record in exchange.records("things")} == {
        key: key for key in keys
    }
    assert exchange.records("others") == []


def test_racing_swaps_lose_no_update(open_exchange):
    def count_up(_):
        exchange = open_exchange()
        while True:
            record = exchange.get("things", "n")
            if exchange.put("things", "n", {"n": record.value["n"] + 1 if record else 1}, replacing=record):
                return

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count_up, range(80)))
    assert open_exchange().get("things", "n").value == {"n": 80}


@pytest.mark.parametrize("what", ["mail", "records"])
def test_a_change_wakes_a_waiter_without_polling(open_exchange, what):
    exchange, changed = open_exchange(), threading.Event()

    def look():
        changed.clear()
        return take(exchange.claims("bob")) or exchange.get("things", "k")

    with exchange.on_mail(changed.set) if what == "mail" else exchange.on_records("things", changed.set):
        assert not look()
        if what == "mail":
            open_exchange().publish([message(1)])
        else:
            open_exchange().put("things", "k", {}, replacing=None)
        assert changed.wait(60)
        while not look():
            assert changed.wait(60)


def test_a_damaged_record_in_a_folder_is_named_and_can_be_replaced(alice, bob, home):
    bob.run("list")
    path = home / ".mailbox" / "shared" / "records" / "agents" / "bob.json"
    path.write_text("[" * 100_000)
    (record,) = context_of(alice.api()).exchange.records("agents")
    assert (record.key, record.value, record.place) == ("bob", None, str(path))
    assert [entry["name"] for entry in alice.json("who")] == ["alice"]
    bob.run("list")
    assert len(alice.json("who")) == 2
