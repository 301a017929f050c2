"""No agent writes an outcome, yet it can be answered, and an allowlist knows whose it is."""

import shlex

import pytest

from ainbox._ballots import api

from support.ballots import create
from support.hooks import HostSession
from support.mcp_client import Client


def ended(creator, closer, participants):
    """The thread of a poll that has been closed."""
    poll = create(creator, "poll", participants)
    api.close(closer.api(), "poll", poll, reason="Words of the closer")
    return f"poll:{poll}"


def outcome_id(one, thread):
    (found,) = (
        m for m in one.api().list(None) if (m.sender, m.correlation_id) == ("mailbox-ballots", thread)
    )
    return found.id


def allow_only(one, name):
    one.run("init")
    one.run("channel", "set-allowlist", "add", name)
    one.run("channel", "enforce-allowlist", "on")


def test_an_answer_goes_to_the_creator_who_is_told_to_answer_all(alice, bob):
    thread = ended(alice, alice, ["bob", "carol"])
    bob.run("reply", "--id", outcome_id(bob, thread), "--body", "Why?")
    assert "Re: Poll closed: Tabs or spaces?" in alice.subjects()
    assert "--all" in alice.run("reply", "--id", outcome_id(alice, thread), "--body", "So", status=3).err
    assert sorted(m.to for m in alice.api().reply_all(outcome_id(alice, thread), "So")) == ["bob", "carol"]


@pytest.mark.parametrize("is_closed", [False, True])
def test_an_answer_to_all_reaches_everyone_and_nobody_else(alice, bob, is_closed):
    ended(alice, alice, ["bob", "carol"]) if is_closed else create(alice, "poll", ["bob", "carol"])
    latest = max(bob.api().list(None), key=lambda message: message.sender)
    assert latest.sender == ("mailbox-ballots" if is_closed else "alice")
    assert sorted(message.to for message in bob.api().reply_all(latest.id, "Well")) == ["alice", "carol"]


def test_an_outcome_starts_with_the_result(alice, bob):
    poll = create(alice, "poll", ["bob"])
    assert bob.run("vote-poll", "--id", poll, "--option", "tabs").out.endswith("Leading: tabs\n")
    assert not api.close(alice.api(), "poll", poll)["votes"]["outcome"]["forced"]
    body = alice.api().read().body
    assert body.startswith("Winner: tabs\n\n")
    assert ("\nClosed by alice at " in body, "forced" in body) == (True, False)


def test_next_tells_an_outcome_once_and_not_to_the_agent_whose_vote_decided(alice, bob, agent):
    carol = agent("carol")
    motion = create(alice, "motion", ["bob", "carol"], scope="the site", ref="build-7")
    for voter in (carol, bob):
        api.vote(voter.api(), "motion", motion, "yes")
    assert "Motion accepted" not in HostSession(bob)("start")
    assert bob.api().next(timeout=0).items == ()
    (of_creator,), (of_voter,) = (one.api().next(timeout=0).items for one in (alice, carol))
    assert (of_voter.body.count("2 yes, 0 no"), of_voter.command) == (1, "")
    assert of_creator.command == "mailbox gate --scope 'the site' --ref build-7 --as alice"
    alice.run(*shlex.split(of_creator.command)[1:])


def test_hooks_announce_the_outcomes_of_allowed_creators_and_ones_own(alice, bob, agent):
    eve = agent("eve")
    allow_only(bob, "alice")
    hers, allowed, own = (outcome_id(bob, ended(creator, eve, ["bob"])) for creator in (eve, alice, bob))
    news = HostSession(bob)("start")
    assert [outcome in news for outcome in (hers, allowed, own)] == [False, True, True]
    assert '"Forced close. No votes"' in news
    assert "Words of the closer" not in news
    assert "Words of the closer" in bob.run("read", "--id", allowed).out


def test_so_does_the_channel(alice, bob, agent):
    eve = agent("eve")
    allow_only(bob, "alice")
    _, allowed, own = (ended(creator, eve, ["bob"]) for creator in (eve, alice, bob))
    client, pushed = Client(bob), {}
    while not {allowed, own} <= set(pushed):
        if (event := client.event())["meta"]["from"] == "mailbox-ballots":
            pushed[event["meta"]["correlation_id"]] = event["content"]
    assert pushed == dict.fromkeys([allowed, own], "Forced close. No votes")


def test_signed_mail_in_that_name_is_no_outcome(bob, agent):
    impostor = agent("mailbox-ballots")
    impostor.run("keys", "init")
    impostor.api().send("bob", "Sly", fields={"created_by": "bob"}, now=True)
    allow_only(bob, "alice")
    assert bob.subjects() == ["Sly"]
    assert "Sly" not in HostSession(bob)("start")
