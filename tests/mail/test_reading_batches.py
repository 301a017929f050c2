"""`read` and `archive` for many messages, and `prune`."""

import re

import pytest

from support import drop, finish

LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.fixture
def inbox(alice, bob, agent):
    drop(bob.box / "inbox", subject="old", sent_at=LONG_AGO)
    drop(bob.box / "inbox", id="for-carol", to="carol", sent_at=LONG_AGO)
    alice.api().send("bob", "threaded", correlation_id="t", now=True)
    agent("dave").api().send("bob", "dave's", now=True)


@pytest.mark.parametrize("command", ["read", "archive"])
@pytest.mark.parametrize(
    ("filters", "taken"),
    [
        ((), ["old", "threaded", "dave's"]),
        (("--from", "alice"), ["old", "threaded"]),
        (("--correlation-id", "t"), ["threaded"]),
        (("--older-than", "2d"), ["old"]),
        (("--older-than", "2021-01-01", "--from", "alice"), ["old"]),
    ],
)
def test_all_takes_what_matches_oldest_first(bob, inbox, command, filters, taken):
    assert [message["subject"] for message in bob.json(command, "--all", *filters)] == taken
    assert bob.subjects() == [subject for subject in ("old", "threaded", "dave's") if subject not in taken]
    assert len(bob.json("list", "--as", "carol")) == 1


def test_without_all_read_takes_the_oldest_match(bob, inbox):
    assert bob.json("read", "--from", "dave")["subject"] == "dave's"
    assert "No matching" in bob.fails(1, "read", "--all", "--from", "dave")
    assert bob.json("read", "--all", "--from", "dave", status=1)["error"]["code"] == "not_found"
    assert bob.run("archive", "--all", "--from", "dave").out == "0 messages archived\n"


def test_ids_repeat_and_one_that_is_unknown_stops_all(alice, bob):
    first, second, third = (alice.send("bob", subject) for subject in "abc")
    bob.fails(1, "read", "--id", first, "--id", "nothing")
    assert bob.subjects() == ["a", "b", "c"]
    assert [m["id"] for m in bob.json("read", "--id", second, "--id", first, "--id", second)] == [
        second,
        first,
    ]
    assert (
        bob.run("archive", "--id", first, "--id", third).out
        == f"Message {first} archived\nMessage {third} archived\n"
    )


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (2, ("archive",)),
        (2, ("archive", "--from", "alice")),
        (2, ("read", "--all", "--id", "a")),
        (2, ("archive", "--id", "a", "--older-than", "1d")),
        (3, ("archive", "--all", "--older-than", "30")),
        (3, ("archive", "--all", "--from", "")),
        (3, ("archive", "--all", "--correlation-id", "")),
        (3, ("prune", "--yes", "--older-than", "")),
        (2, ("prune", "--yes", "--older-than", "1d", "--folder", "inbox")),
    ],
)
def test_a_refusal_changes_nothing(bob, status, arguments):
    drop(bob.box / "inbox")
    bob.fails(status, *arguments)
    assert len(bob.files("inbox")) == 1


def test_no_body_can_pass_for_the_start_of_a_message(alice, bob):
    alice.send("bob")
    heading = bob.run("read", "--all").out.splitlines()[0]
    alice.send("bob", body=heading)
    alice.send("bob")
    shown = bob.run("read", "--all").out
    mark = re.match(r"===== message 1 (\[\w+\])", shown)[1]
    assert shown.count(mark) == 2


def test_two_readers_of_all_share_the_mail(bob):
    ids = [f"id-{number:02}" for number in range(30)]
    for message_id in ids:
        drop(bob.box / "inbox", id=message_id)
    results = [finish(process) for process in [bob.start("read", "--all", "--format=json") for _ in "ab"]]
    assert sorted(m["id"] for result in results if result.status == 0 for m in result.json()) == ids


@pytest.mark.linux
def test_mail_that_could_not_be_printed_stays_unread(bob, inbox):
    with open("/dev/full", "w") as full:
        bob.run("read", "--all", stdout=full, status=1)
    assert len(bob.subjects()) == 3


def test_prune_previews_and_then_deletes_only_the_agents_old_read_and_sent_mail(alice):
    old = {"to": "alice", "sent_at": LONG_AGO}
    doomed = [drop(alice.box / folder, id=folder, **old) for folder in ("archive", "sent")]
    kept = [drop(alice.box / folder, id=folder, **old) for folder in ("inbox", "outbox", "draft")]
    kept.append(drop(alice.box / "archive", id="bobs", to="bob", sent_at=LONG_AGO))
    kept.append(drop(alice.box / "archive", "damaged", id="damaged", sent_at=LONG_AGO))
    kept.append(drop(alice.box / "archive", id="recent", to="alice", sent_at="2021-06-01T00:00:00Z"))
    prune = ("prune", "--older-than", "2021-01-01")
    assert "Would delete 2 messages" in alice.run(*prune).out
    assert alice.json(*prune, "--folder", "sent")["paths"] == [str(doomed[1])]
    assert all(path.exists() for path in doomed)
    assert "Deleted 2 messages" in alice.run(*prune, "--yes").out
    assert sorted(alice.box.glob("*/*.md")) == sorted(kept)
