"""Waits, which wake on events, and notices."""

import pytest

from ainbox._api import context_of
from ainbox._ballots import api
from ainbox._core.system import clock
from ainbox._core.system.caches import change_stamp, is_settled
from ainbox._plugins.notices import notices_for, triggers_for

from support import eventually, finish
from support.ballots import asleep, create, decided, move_deadline, old_ballot, old_close, old_vote, outcomes

GATE = ("gate", "--scope", "deploy", "--timeout-seconds", 3600)


@pytest.mark.linux
@pytest.mark.parametrize(("choice", "status"), [("yes", 0), ("no", 4)])
def test_the_deciding_vote_wakes_a_wait_and_a_gate(alice, bob, choice, status):
    motion = create(alice, "motion", ["bob"])
    waiting, gate = asleep(alice, "wait-motion", "--id", motion, "--format=json"), asleep(alice, *GATE)
    api.vote(bob.api(), "motion", motion, choice)
    result = finish(waiting)
    assert (result.status, result.json()["votes"]["votes"][choice]) == (status, 1)
    assert finish(gate).status == status


@pytest.mark.linux
def test_a_gate_waits_for_a_motion_on_its_ref(alice):
    decided(alice, "no", ref="r1")
    gate = asleep(alice, *GATE, "--ref", "r2")
    decided(alice, "yes", ref="r2")
    assert finish(gate).status == 0


@pytest.mark.linux
def test_the_last_vote_wakes_a_wait_though_0_2_casts_it(alice):
    poll = create(alice, "poll")
    api.vote(alice.api(), "poll", poll, "tabs")
    waiting = asleep(alice, "wait-poll", "--id", poll)
    old_vote("poll", poll, "bob", "tabs")
    result = finish(waiting)
    assert (result.status, "Leading: tabs" in result.out) == (0, True)


@pytest.mark.linux
def test_a_ballot_open_to_anyone_is_awaited_until_it_closes(alice):
    election = create(alice, "election", [])
    api.vote(alice.api(), "election", election, "bob")
    waiting = asleep(alice, "wait-election", "--id", election)
    api.close(alice.api(), "election", election)
    assert "forced by alice" in finish(waiting).out


def test_a_deadline_wakes_a_wait(alice):
    motion = create(alice, "motion", deadline="2s")
    result = finish(asleep(alice, "wait-motion", "--id", motion, until_a_deadline=True))
    assert (result.status, "The deadline passed" in result.out) == (4, True)


def test_a_sole_candidate_is_not_waited_for(alice):
    election = create(alice, "election", choices=["bob"])
    api.vote(alice.api(), "election", election, "bob")
    assert "Leading: bob" in alice.run("wait-election", "--id", election, "--timeout-seconds", 0).out


def test_a_timeout_names_who_is_missing(alice):
    wait = ("wait-motion", "--id", create(alice, "motion"))
    assert "alice, bob" in alice.fails(5, *wait, "--timeout-seconds", 0.05, "--poll-interval-seconds", 0.01)
    alice.fails(3, *wait, "--timeout-seconds", "nan")
    alice.fails(3, *wait, "--poll-interval-seconds", 0)


def notices(one):
    return [(notice.kind, notice.key) for notice in notices_for(one.api(), unread_mail=False)]


def test_a_ballot_is_a_notice_until_the_agent_has_voted(alice, bob, agent):
    poll = create(alice, "poll", ["bob"])
    create(alice, "poll", [])
    (notice,) = notices_for(bob.api(), unread_mail=False)
    assert (notice.sender, notice.summary) == ("alice", "Poll awaits your vote: Tabs or spaces?")
    assert f"mailbox vote-poll --id {poll}" in bob.run(*notice.command.split()[1:]).out
    assert notices(alice) == notices(agent("carol")) == []
    api.vote(bob.api(), "poll", poll, "tabs")
    assert notices(bob) == []


def test_an_open_blocking_motion_is_a_notice_for_those_who_have_no_part_in_it(alice, bob, agent):
    carol, motion, advisory = agent("carol"), create(alice, "motion"), create(alice, "motion", advisory=True)
    for ballot in (motion, advisory):
        api.vote(alice.api(), "motion", ballot, "yes")
    assert notices(bob) == [("ballot", f"motion:{motion}"), ("ballot", f"motion:{advisory}")]
    assert (notices(alice), notices(carol)) == ([], [("gate", f"motion:{motion}")])
    api.vote(bob.api(), "motion", motion, "yes")
    assert notices(alice) == notices(carol) == []


def test_a_deadline_falls_due_and_whoever_looks_sends_the_outcome(alice, agent):
    poll, carol = create(alice, "poll", deadline="1h"), agent("carol")
    deadline = move_deadline("poll", poll, -1)
    assert triggers_for(carol.api()).due == clock.parse_time(deadline)
    assert notices(carol) == []
    assert (triggers_for(carol.api()).due, outcomes(alice)) == (None, ["Poll closed: Tabs or spaces?"])


def test_whatever_changes_the_notices_moves_a_trigger(alice, bob):
    mailbox = bob.api()

    def check(change):
        before, triggers = notices(bob), triggers_for(mailbox, unread_mail=False)
        exchange = context_of(mailbox).exchange
        paths = {*triggers.paths, *exchange.watch_paths(triggers.collections)} - {*exchange.watch_paths(())}
        eventually(lambda: all(is_settled(change_stamp(path)) for path in paths))
        stamps = {path: change_stamp(path) for path in paths}
        assert notices(bob) == before
        assert stamps == {path: change_stamp(path) for path in paths}
        made = change()
        assert stamps != {path: change_stamp(path) for path in paths}
        assert notices(bob) != before
        return made

    poll = check(lambda: create(alice, "poll"))
    check(lambda: old_vote("poll", poll, "bob", "tabs"))
    motion = check(lambda: old_ballot("motion"))
    check(lambda: old_close("motion", motion, "cancelled"))
