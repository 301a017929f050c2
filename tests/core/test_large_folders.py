"""Folders large enough to have a cache behave as small ones do."""

import shutil
import sys
import time

import pytest

from ainbox._core.message.index import SMALL_FOLDER
from ainbox._core.system import files

from support import drop, messages_in

COUNT = SMALL_FOLDER + 50
_COUNTING_OPENS = """
import atexit, sys
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
atexit.register(lambda: print(sum(path.endswith(".md") for path in opened), file=sys.stderr))
from ainbox.__main__ import main
main()
"""


def crowd(folder, to="bob", prefix="m"):
    return [drop(folder, id=f"{prefix}{number:04}", to=to, subject=str(number)) for number in range(COUNT)]


def caches(bob, home):
    return [path for path in [*(bob.box / "cache").rglob("*"), *home.rglob("exchange-*")] if path.is_file()]


@pytest.mark.parametrize(
    "command", [("list", "--limit", 3), ("read",), ("read", "--id", "old0007"), ("sync",)]
)
def test_a_command_opens_only_the_mail_that_it_touches(alice, bob, exchange, command):
    crowd(bob.box / "inbox")
    crowd(bob.box / "archive", prefix="old")
    crowd(exchange, to="carol", prefix="other")
    bob.run("list")
    alice.send("bob")
    opened = int(bob.run(*command, command=[sys.executable, "-c", _COUNTING_OPENS]).err)
    assert 0 < opened < 15


@pytest.mark.parametrize("harm", ["delete", "cut", "scramble"])
def test_caches_can_be_harmed_at_any_time(bob, home, exchange, harm):
    crowd(exchange, to="carol", prefix="other")
    crowd(exchange)
    expected = bob.subjects()
    assert expected == list(map(str, range(COUNT)))
    assert len(caches(bob, home)) > 2
    for path in caches(bob, home):
        data = path.read_bytes()
        path.unlink()
        if harm != "delete":
            path.write_bytes(data[:-9] if harm == "cut" else data.replace(b"m00", b"\xff01"))
    drop(exchange, id="m0001", subject="1")
    assert bob.subjects() == expected
    assert bob.json("read", "--id", "m0002")["subject"] == "2"


def test_changes_by_other_programs_show_at_once(bob):
    paths = crowd(bob.box / "inbox")
    bob.run("list")
    paths[0].unlink()
    drop(bob.box / "inbox", id="zzz", subject="new")
    assert bob.subjects() == [*map(str, range(1, COUNT)), "new"]


def test_a_command_goes_by_the_file_that_was_edited_in_place(bob, agent, exchange):
    paths = crowd(bob.box / "inbox")
    waiting = crowd(exchange, to="carol", prefix="other")
    bob.run("list")
    paths[0].write_text(paths[0].read_text().replace("to: bob", "to: dave"))
    for path in (paths[1], waiting[0]):
        path.write_text(path.read_text().replace("read_at: null", "expires_at: 2001-01-01"))
    assert bob.json("read")["subject"] == "2"
    assert agent("dave", folder=bob.folder).subjects() == ["0"]
    assert len(agent("carol").subjects()) == COUNT - 1
    assert sorted(agent("dlq").subjects()) == ["Expired: 0", "Expired: 1"]


def test_mail_readdressed_in_place_is_found_within_minutes(bob, exchange, monkeypatch):
    paths = crowd(exchange, to="nobody")
    assert bob.api().list() == []
    paths[5].write_text(paths[5].read_text().replace("to: nobody", "to: bob"))
    monkeypatch.setattr("time.time", lambda now=time.time: now() + 601)
    assert [message.subject for message in bob.api().list()] == ["5"]


def test_a_copied_workspace_does_not_trust_the_originals_cache(bob, agent, tmp_path):
    crowd(bob.box / "inbox")
    bob.run("list")
    shutil.copytree(bob.folder, tmp_path / "copy")
    copy = agent("bob", folder=tmp_path / "copy")
    messages_in(copy.box / "inbox")[0].unlink()
    assert len(copy.subjects()) == COUNT - 1


def test_a_new_question_does_not_search_the_archive_for_its_answer(alice, bob):
    crowd(bob.box / "archive")
    time.sleep(0.05)  # For the clock of file times to tick.
    asking = ("ask", "--to", "alice", "--subject", "Port?", "--body", "", "--timeout", 0)
    counted = bob.run(*asking, command=[sys.executable, "-c", _COUNTING_OPENS], status=5)
    assert 0 < int(counted.err.split()[-1]) < 15


def test_a_wait_hands_on_its_message_before_the_receipt_and_forgets_no_receipt(alice, bob, home):
    def receipts():
        return "".join(path.read_text() for path in home.rglob("receipts/bob.json"))

    sent, seen = alice.api().send("bob", "Hello", now=True)[0], []
    bob.api().wait(timeout=30, handle=lambda message: seen.append((message.id, receipts())))
    assert seen == [(sent.id, "")]
    assert sent.id in receipts()


def test_a_listing_that_races_a_push_lets_no_message_overtake(bob, exchange, monkeypatch):
    """A folder is listed in no order, so of two files that come meanwhile it may show the second alone."""
    drop(exchange, id="m9", subject="Another sender's")
    real, listings = files.list_folder, []

    def racing(folder):
        if folder != str(exchange) or len(listings) == 3:
            return real(folder)
        listings.append(real(folder))
        pair = [drop(exchange, id=f"m{2 * len(listings) + n}") for n in (0, 1)]
        return [*listings[-1], pair[1].name]

    monkeypatch.setattr(files, "list_folder", racing)
    monkeypatch.setattr("ainbox._core.system.caches.is_settled", lambda stamp: False)
    exchange_of_bob = bob.api()._context.exchange
    with next(exchange_of_bob.claims("bob")) as claim:
        assert [parcel.message.id for parcel in claim.parcels] == [f"m{n}" for n in (2, 3, 4, 5, 6, 7, 9)]
