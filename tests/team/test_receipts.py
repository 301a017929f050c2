import shutil
import time
from datetime import timedelta

import pytest

from ainbox._api import context_of
from ainbox._core.exchange import receipts
from ainbox._team.deliveries import trace

from support import drop, eventually, git, messages_in, read_only, repository
from support.team import asked, obey, problems, status

TIMES = ("queued_at", "pushed_at", "delivered_at", "read_at", "expired_at")


@pytest.fixture(params=["folder", "nats"])
def any_exchange(request):
    if request.param == "nats":
        request.getfixturevalue("over_nats")


def fate(one, message_id):
    """The state, and which times are known."""
    delivery = trace(context_of(one.api()), message_id)
    return delivery.state, [key.removesuffix("_at") for key in TIMES if getattr(delivery, key)]


def records(home, *collections):
    return [p for name in collections for p in (home / ".mailbox/shared/records" / name).glob("*.json")]


@pytest.mark.usefixtures("any_exchange")
def test_a_sender_follows_a_message_to_its_reader(alice, bob):
    (message,) = alice.api().send("bob", "Hello")
    assert fate(alice, message.id) == ("queued", ["queued"])
    alice.api().sync()
    assert fate(alice, message.id) == ("waiting", ["queued", "pushed"])
    bob.api().sync()
    assert fate(alice, message.id) == ("delivered", ["queued", "pushed", "delivered"])
    bob.api().read()
    shutil.rmtree(bob.folder)  # From here on only the receipts can tell, as from another machine.
    assert fate(alice, message.id[:9]) == ("read", ["queued", "pushed", "delivered", "read"])
    assert alice.run("status", "--id", message.id).out.startswith(f"{message.id} to bob: read\n  queued ")
    assert alice.json("status", "--id", message.id)["workspace"] == str(bob.folder)


@pytest.mark.parametrize("where", ["outbox", "exchange", "inbox"])
def test_expiry_shows_wherever_it_happens_and_whether_or_not_anyone_has_noticed(
    alice, bob, where, monkeypatch
):
    (message,) = alice.api().send("bob", "Soon", expires_at=timedelta(hours=1), now=where != "outbox")
    if where == "inbox":
        bob.api().sync()
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert fate(alice, message.id)[0] == "expired"
    alice.api().sync()
    bob.api().sync()
    state, times = fate(alice, message.id)
    assert (state, times[-1]) == ("expired", "expired")
    assert [finding["command"] for finding in status(alice)["findings"]] == ["mailbox read --all --as dlq"]


def test_an_expired_message_is_not_resent_but_its_text_can_be(alice, bob):
    drop(alice.box / "sent", extra="expires_at: 2026-05-02T10:00:00Z\n")
    hint = alice.fails(4, "resend", "--id", "aaaa0000-0001")
    obey(hint.split("`")[1], alice.folder)
    assert bob.subjects() == ["Hello"]


def test_mail_that_an_older_program_took_counts_as_delivered(alice, exchange):
    message_id = alice.send("bob")
    messages_in(exchange)[0].unlink()
    assert fate(alice, message_id) == ("delivered", ["queued", "pushed"])


@pytest.mark.usefixtures("any_exchange")
def test_mail_in_a_removed_worktree_is_seen_and_sent_again(alice, agent, tmp_path):
    main, tree = repository(tmp_path / "main"), tmp_path / "tree"
    git(main, "worktree", "add", tree)
    worker = agent("worker", folder=tree)
    read, lost = (alice.api().send("worker", subject, now=True)[0].id for subject in ("Read", "Lost"))
    worker.run("read")
    assert not trace(context_of(alice.api()), lost).lost
    git(main, "worktree", "remove", "--force", tree)

    assert f"`mailbox resend --id {lost}`" in alice.run("status", "--id", lost).out
    assert not trace(context_of(alice.api()), read).lost
    (finding,) = problems(alice, "lost")
    obey(finding["command"], tmp_path)
    assert fate(alice, lost) == ("waiting", ["queued", "pushed"])
    assert problems(alice, "lost") == []
    successor = agent("worker", folder=main)
    assert successor.subjects() == ["Lost"]
    delivery = trace(context_of(alice.api()), lost)
    assert (delivery.state, delivery.lost, delivery.workspace) == ("delivered", False, str(main))


@pytest.mark.usefixtures("any_exchange")
def test_resending_never_shows_a_message_twice(alice, bob):
    (message,) = alice.api().send("bob", "Once")
    outcomes = [alice.json("resend", "--id", message.id)[0]["outcome"] for _ in range(2)]
    bob.api().read()
    outcomes.append(alice.json("resend", "--id", message.id)[0]["outcome"])
    assert outcomes == ["pushed", "waiting", "resent"]
    assert bob.api().list() == []
    assert fate(alice, message.id)[0] == "read"


def test_only_ones_own_messages_have_a_status(alice, bob):
    message_id = alice.send("bob")
    bob.api().sync()
    assert "has sent no message" in bob.fails(1, "status", "--id", message_id)
    assert "has sent no message" in bob.fails(1, "resend", "--id", "../../x")
    assert "empty" in alice.fails(3, "status", "--id", " ")


def test_receipts_hold_no_text_and_are_neither_mail_nor_notices(alice, bob, home, exchange):
    question = alice.start("ask", "--to", "bob", "--subject", "Secret subject", "--body", "Secret body")
    message = bob.api().wait(timeout=60)
    bob.api().read()
    stored = "".join(path.read_text() for path in (home / ".mailbox").rglob("*.json"))
    assert message.id in stored
    assert "Secret" not in stored
    assert (messages_in(exchange), alice.notices(), question.poll()) == ([], [], None)


@pytest.mark.posix
def test_a_receipt_that_cannot_be_written_fails_nothing(alice, bob, home):
    first = alice.send("bob")
    bob.api().sync()
    with read_only(home / ".mailbox/shared/records") as bound:
        assert bob.run("read", **bound).err == ""
        assert alice.run("send", "--now", "--to", "bob", "--subject", "Two", **bound).err == ""
    assert fate(alice, first)[0] == "read"  # Its file tells.
    assert status(alice)["agents"][1]["unread"] == 1


@pytest.mark.parametrize(
    "damage", ["{", '{"entries": [7, {"step": "read", "at": 1e999, "ids": {"alice": []}}], "page": "x"}']
)
def test_damaged_receipts_are_replaced(alice, bob, home, damage):
    alice.api().send("bob", "One", now=True)
    bob.api().read()
    for path in records(home, "receipts", "sweeps"):
        path.write_text(f'{{"key": "{path.stem}", "value": {damage}}}')
    (message,) = alice.api().send("bob", "Two", now=True)
    bob.api().read()
    shutil.rmtree(bob.folder)
    assert fate(alice, message.id) == ("read", ["queued", "pushed", "delivered", "read"])


def test_a_batch_takes_few_records_and_each_message_can_be_followed(alice, bob, home):
    ids = [f"{number:03}-{'a' * 36}" for number in range(260)]  # Long, so that few fill a page.
    for message_id in ids:
        drop(alice.box / "outbox", id=message_id)
    alice.api().sync()
    bob.run("archive", "--all")
    shutil.rmtree(bob.folder)
    assert 2 < len(records(home, "receipts", "receipts-older")) < 6
    for message_id in (ids[0], ids[-1]):
        assert fate(alice, message_id) == ("read", ["queued", "pushed", "delivered", "read"])


def test_racing_readers_lose_no_receipt(alice, bob):
    sent = {alice.api().send("bob", f"No. {number}", now=True)[0].id for number in range(6)}
    bob.api().sync()
    readers = [bob.start("read") for _ in sent]
    eventually(lambda: all(reader.poll() == 0 for reader in readers))
    log = receipts.log_of(context_of(alice.api()).exchange, "bob")
    assert {entry["ids"]["alice"] for entry in log if entry["step"] == "read"} == sent


def test_old_receipts_are_cleared_by_whoever_comes_next(alice, bob, agent, home, monkeypatch):
    asked(alice, "bob")
    bob.api().read()
    later = time.time() + receipts.KEPT_SECONDS + 60
    monkeypatch.setattr(time, "time", lambda: later)
    agent("carol").api().send("dave", "Much later", now=True)
    later += 2 * 86400
    agent("carol").api().send("dave", "At the next sweep", now=True)
    left = records(home, "receipts", "receipts-older", "questions")
    assert {path.stem[-5:] for path in left} == {"carol"}


def test_next_prints_before_it_writes_receipts_and_keeps_their_order(alice, bob):
    alice.api().send("bob", "Hello", now=True)

    def steps():
        return [entry["step"] for entry in receipts.log_of(context_of(bob.api()).exchange, "bob")]

    when_printed = []
    bob.api().next(timeout=0, handle=lambda batch: when_printed.append(steps()))
    assert (when_printed, steps()) == ([[]], ["read", "received"])
