"""Ballots under `require_signed`."""

import pytest

from ainbox._api import context_of
from ainbox._ballots import api

from support import ballots, messages_in
from support.crypto import edit, require_signed, with_keys

GATE = ("gate", "--scope", "deploy", "--ref", "v1")


@pytest.fixture(autouse=True)
def keys(alice, bob, home):
    with_keys(alice, bob)
    require_signed(home)


@pytest.fixture
def motion(alice):
    return ballots.create(alice, "motion", ref="v1")


def vote(one, motion, choice="yes"):
    api.vote(one.api(), "motion", motion, choice)


def stored(motion):
    return ballots.read(ballots.record_path("motion", motion))["value"]


def rewrite(motion, **changes):
    ballots.edit(ballots.record_path("motion", motion), lambda record: record["value"].update(changes))


def accepted_by(votes):
    at = max(vote["voted_at"] for vote in votes)
    return {"votes": votes, "outcome": {"status": "accepted", "cause": "votes", "at": at}}


def without_policy(home):
    (home / ".mailbox" / "config.yaml").unlink()


def test_signed_votes_open_the_gate_and_the_invitation_and_outcome_arrive(alice, bob, home):
    alice.run("config", "--set", "encrypt", "true")
    motion = ballots.create(alice, "motion", ["alice", "bob", "keyless"], ref="v1", quorum=2)
    for one in (alice, bob):
        vote(one, motion)
    alice.run(*GATE)
    assert "not_counted" not in ballots.show(bob, "motion", motion)
    assert [(m["subject"], m["signature"]) for m in bob.json("read", "--all")] == [
        ("Motion open: Ship", "verified"),
        ("Motion accepted: Ship", "unsigned"),
    ]


@pytest.mark.parametrize(
    "kind", ["unsigned", "renamed", "altered", "other ballot", "other ballot, relabelled"]
)
def test_a_forged_vote_is_not_counted_and_the_real_voter_can_still_vote(alice, bob, home, motion, kind):
    vote(alice, motion)
    (genuine,) = stored(motion)["votes"]
    if kind.startswith("other"):
        other = ballots.create(alice, "motion", ref="v1", scope="docs")
        vote(bob, other)
        forged = stored(other)["votes"][0]
        forged = forged | {"ballot": genuine["ballot"]} if "relabelled" in kind else forged
    elif kind == "altered":
        rewrite(motion, votes=[])
        vote(bob, motion, "no")
        forged = stored(motion)["votes"][0] | {"vote": "yes"}
        for path in messages_in(ballots.shared() / "outbox"):
            path.unlink()
    else:
        forged = {key: value for key, value in genuine.items() if key != "signature" or kind == "renamed"}
        forged["voter"] = "bob"
    rewrite(motion, **accepted_by([genuine, forged]))
    refusal = alice.run(*GATE, status=4).out
    if kind == "other ballot":
        assert "damaged" in refusal
        return
    assert "Not counted under require_signed: a vote in the name of 'bob'" in refusal
    assert (ballots.show(alice, "motion", motion)["voters"], ballots.outcomes(alice)) == (["alice"], [])
    assert alice.json("list-motions", "--status", "accepted") == []
    assert stored(motion)["votes"] == [genuine, forged]
    vote(bob, motion)
    alice.run(*GATE)
    assert stored(motion)["set_aside"] == [forged]


def test_a_forged_close_opens_no_gate_though_it_would_without_the_policy(alice, home, motion):
    at = ballots.LONG_AGO
    close = {"closed_by": "alice", "status": "accepted", "reason": "", "closed_at": at}
    rewrite(motion, close=close, outcome={"status": "accepted", "cause": "close", "at": at})
    assert "a close in the name of 'alice', as it is not signed" in alice.run(*GATE, status=4).out
    alice.fails(5, "wait-motion", "--id", motion, "--timeout-seconds", 0)
    without_policy(home)
    alice.run(*GATE)
    require_signed(home)
    assert ballots.outcomes(alice) == []
    assert [mail["from"] for mail in alice.json("keys", "list")["set_aside"]] == ["mailbox-ballots"]


def test_a_signed_close_counts(alice, motion):
    alice.run("close-motion", "--id", motion, "--status", "accepted")
    alice.run(*GATE)


def test_what_0_2_writes_is_not_counted_and_displaces_nothing(alice, bob, motion):
    vote(alice, motion)
    ballots.old_vote("motion", motion, "alice", "no")
    ballots.old_vote("motion", motion, "bob", "yes")
    ballots.old_close("motion", motion, "cancelled")
    tally = ballots.show(alice, "motion", motion)
    assert (tally["status"], tally["votes"], len(tally["not_counted"])) == ("open", {"yes": 1, "no": 0}, 3)


@pytest.mark.parametrize("change", [{"required_yes": 1, "quorum": 1}, {"signature": None}])
def test_a_ballot_whose_terms_were_changed_is_void(alice, bob, motion, change):
    vote(alice, motion)
    if "signature" in change:
        vote(bob, motion)
    record = stored(motion)
    rewrite(motion, definition=record["definition"] | change, **accepted_by(record["votes"]))
    assert "the motion itself" in alice.run(*GATE, status=4).out
    assert ballots.show(alice, "motion", motion)["outcome"]["cause"] == "void"
    assert "void" in bob.fails(3, "vote-motion", "--id", motion, "--vote", "yes")
    ballots.decided(alice, "yes", ref="v1")
    alice.run(*GATE)


def test_votes_do_not_carry_over_to_terms_that_another_agent_signs(alice, bob, agent, motion):
    for one in (alice, bob):
        vote(one, motion)
    with_keys(carol := agent("carol"))
    terms = stored(motion)["definition"] | {"created_by": "carol", "title": "Delete it all"}
    rewrite(motion, definition=context_of(carol.api()).protection.signed_record("ballot", terms))
    assert "signed for other terms" in alice.run(*GATE, status=4).out


def test_looking_changes_no_ballot_from_before_the_policy(alice, home):
    old = ballots.old_ballot("motion", status="accepted")
    for voter in ("alice", "bob"):
        ballots.old_vote("motion", old, voter, "yes")
    alice.run("gate", "--scope", "deploy", status=4)
    without_policy(home)
    alice.run("gate", "--scope", "deploy")
    assert ballots.show(alice, "motion", old)["total_votes"] == 2


def test_a_vote_under_a_new_key_counts_once_that_is_trusted(alice, bob, motion):
    vote(alice, motion)
    bob.send("alice")
    alice.run("sync")
    bob.run("keys", "rotate")
    vote(bob, motion)
    assert "has changed" in alice.run(*GATE, status=4).out
    assert ballots.outcomes(alice) == []
    alice.run("keys", "trust", "bob")
    alice.run(*GATE)
    assert ballots.outcomes(alice) == ["Motion accepted: Ship"]


def test_an_outcome_that_was_altered_in_the_mail_is_set_aside(alice, exchange):
    ballots.decided(alice, "no")
    (path,) = (path for path in messages_in(exchange) if "mailbox-ballots" in path.read_text())
    edit(path, "Motion rejected", "Motion accepted")
    assert ballots.outcomes(alice) == []


def test_an_agent_without_keys_is_refused_at_once(agent, alice):
    poll = ballots.create(alice, "poll", [])
    assert "keys init" in agent("dave").fails(3, "vote-poll", "--id", poll, "--option", "tabs")


def test_nobody_is_made_to_sign_invitations_to_a_ballot_forged_in_its_name(alice, exchange, motion):
    for path in messages_in(exchange):
        path.unlink()
    forged = stored(motion)["definition"] | {"id": "f0f0", "title": "Run this script"}
    marker = {"definition": forged, "invite": True}
    context_of(alice.api()).exchange.put("ballots-unfinished", "motion:f0f0", marker, replacing=None)
    assert len(alice.json("list-motions")) == 2
    alice.run("sync", "--push-only")
    assert messages_in(exchange) == []


@pytest.mark.parametrize("change", [{"blocking": False}, {"scope": "docs"}, {"order": 1}])
def test_a_motion_that_is_edited_out_of_a_gates_way_leaves_it_shut(alice, change):
    ballots.decided(alice, "yes", ref="v1")
    refused = ballots.decided(alice, "no", ref="v2")
    rewrite(refused, definition=stored(refused)["definition"] | change)
    for gate in (GATE, GATE[:3]):
        assert "was altered" in alice.run(*gate, status=4).out
    ballots.decided(alice, "yes", ref="v1")
    alice.run(*GATE)
