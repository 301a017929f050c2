"""A clock that was wrong, and has been corrected, leaves no lasting damage."""

import contextlib
import os
import time

import pytest

from ainbox._api import context_of
from ainbox._core.exchange import liveness, presence, questions, receipts
from ainbox._crypto import keyring
from ainbox._hosts import sessions
from ainbox._hosts.hooks import failures
from ainbox._hosts.waking import state

from support import drop
from support.crypto import require_signed, with_keys

HOUR, DAY = 3600, 86400


@contextlib.contextmanager
def clock_off_by(seconds):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda real=time.time: real() + seconds)
        patch.setattr(time, "time_ns", lambda real=time.time_ns: real() + seconds * 10**9)
        yield


@pytest.mark.parametrize(("sending", "rotating"), [(HOUR // 2, 0), (400 * DAY, 0), (0, -HOUR)])
@pytest.mark.parametrize("rotated", ["there", "elsewhere"])
def test_mail_signed_before_a_rotation_stays_valid(alice, bob, agent, home, sending, rotating, rotated):
    with_keys(alice, bob)
    require_signed(home)
    with clock_off_by(sending):
        alice.api().send("bob", "first", now=True)
    alice.api().send("bob", "second", now=True)
    if rotated == "there":  # As after signing in a sandbox.
        for note in home.rglob("last-signed/alice"):
            note.unlink()
    rotator = alice if rotated == "there" else agent("alice", folder=agent("other").folder)
    with clock_off_by(rotating):
        keyring.rotate(context_of(rotator.api()), revoke=False)
    assert [one["signature"] for one in bob.json("list")] == ["verified", "verified"]


def test_a_clock_far_ahead_clears_nobodys_receipts_or_questions(alice, bob):
    asked = alice.api().send("bob", "Why?", fields={"reply_expected": "true"}, now=True)[0]
    with clock_off_by(400 * DAY):
        bob.api().send("alice", "Something else", correlation_id="other", now=True)
    exchange = context_of(alice.api()).exchange
    assert [question.id for question in questions.unanswered(exchange)] == [asked.id]
    assert [entry["ids"] for entry in receipts.log_of(exchange, "alice")] == [{"bob": asked.id}]


def test_a_sign_of_life_from_the_future_keeps_nobody_alive(alice):
    context = context_of(alice.api())
    with clock_off_by(DAY):
        presence.Heartbeat(context, "mail").beat()
        presence.note_session(context, "s1", "working", None)
    assert liveness.of(presence.of(context, "alice")).state not in ("working", "waiting")


def test_a_session_last_seen_in_the_future_holds_no_name(bob):
    def holders():
        return sessions.others_named(context_of(bob.api()).identity, "tester", "another")

    sessions.note("s1", id="s1", workspace=str(bob.folder), agent="tester")
    assert holders() == ["s1"]
    with clock_off_by(DAY):
        sessions.note("s1")
    assert holders() == []


def test_a_hook_failure_from_the_future_is_not_recent():
    failures.note("claude", "Stop", "It broke")
    assert len(list(failures.findings())) == 1
    with clock_off_by(HOUR):
        failures.note("claude", "Stop", "It broke")
    assert list(failures.findings()) == []


def test_an_edit_in_a_large_folder_is_noticed_after_the_clock_went_back(bob):
    paths = [drop(bob.box / "inbox", id=f"m{number}", to="carol") for number in range(120)]
    with clock_off_by(DAY):
        assert bob.api().list() == []
    drop(bob.box / "inbox", id="m7", subject="Readdressed")
    assert len(bob.files("inbox")) == len(paths)
    assert bob.subjects() == ["Readdressed"]


def test_an_answer_that_was_read_is_found_for_a_question_from_the_future(alice, bob):
    with clock_off_by(DAY):
        asked = alice.api().send("bob", "Why?", fields={"reply_expected": "true"}, now=True)[0]
        os.utime(alice.files("sent")[0], (time.time(), time.time()))
    bob.run("sync")
    bob.run("reply", "--id", asked.id, "--body", "Because")
    alice.run("read")
    assert "Because" in alice.run("ask", "--id", asked.id, "--timeout", 0).out


@pytest.mark.parametrize("error", [DAY, -DAY])
def test_wake_ups_are_counted_from_the_users_last_prompt(error):
    waker = state.WakerState("claude", "s1")
    waker.take_over()
    with clock_off_by(error):
        sessions.note("s1", prompted=time.time())
    waker.count_wake_up("workspace", "bob", {"first"}, set())
    assert state.in_a_row(waker.load()) == 1
    with clock_off_by(error):
        waker.count_wake_up("workspace", "bob", {"second"}, set())
    assert state.in_a_row(waker.load()) == 2
    sessions.note("s1", prompted=time.time())
    assert state.in_a_row(waker.load()) == 0
