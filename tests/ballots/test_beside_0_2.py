"""Sharing ballots with AInbox 0.2."""

import json

import pytest

from ainbox._ballots import api

from support import obeying_permissions
from support.ballots import (
    create,
    decided,
    folder_of,
    move_deadline,
    old_ballot,
    old_close,
    old_vote,
    outcomes,
    read,
    show,
)

FAR_AHEAD = "2099-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("kind", "field", "choices"),
    [
        ("poll", "option", ("tabs", "tabs")),
        ("election", "candidate", ("bob", "alice")),
        ("motion", "vote", ("yes", "yes")),
    ],
)
def test_its_ballot_can_be_voted_on_and_it_sees_the_result(bob, kind, field, choices):
    ballot = old_ballot(kind, later="kept")
    old_vote(kind, ballot, "alice", choices[0])
    assert bob.json(f"vote-{kind}", "--id", ballot, f"--{field}", choices[1])["votes"]["voters"] == [
        "alice",
        "bob",
    ]
    status = "accepted" if kind == "motion" else "closed"
    api.close(bob.api(), kind, ballot, status=status)
    files = {path.name: read(path) for path in folder_of(kind, ballot).iterdir()}
    assert files.pop("definition.json").items() >= {"status": status, "later": "kept"}.items()
    assert {name: vote[field] for name, vote in files.items()} == {
        "alice.json": choices[0],
        "bob.json": choices[1],
    }


def test_times_are_shown_in_utc_however_they_were_written(bob):
    motion = old_ballot("motion", created_at="2026-05-02 14:44:00+05:30")
    vote = {"voter": "alice", "vote": "yes", "voted_at": "2026-05-02T05:15:00-0400"}
    (folder_of("motion", motion) / "alice.json").write_text(json.dumps(vote))
    shown = api.show(bob.api(), "motion", motion)
    assert shown["motion"]["created_at"] == "2026-05-02T09:14:00Z"
    assert shown["votes"]["responses"][0]["voted_at"] == "2026-05-02T09:15:00Z"


def test_its_votes_and_ours_replace_each_other(alice):
    poll = create(alice, "poll")
    for _ in range(2):
        old_vote("poll", poll, "alice", "tabs")
        assert show(alice, "poll", poll)["votes"] == {"tabs": 1, "spaces": 0}
        api.vote(alice.api(), "poll", poll, "spaces")
        assert show(alice, "poll", poll)["votes"] == {"tabs": 0, "spaces": 1}


def test_an_outdated_copy_of_our_vote_is_no_new_vote(alice):
    poll = create(alice, "poll")
    api.vote(alice.api(), "poll", poll, "tabs")
    path = folder_of("poll", poll) / "alice.json"
    outdated = path.read_bytes()
    api.vote(alice.api(), "poll", poll, "spaces")
    path.write_bytes(outdated)
    assert show(alice, "poll", poll)["winner"] == read(path)["option"] == "spaces"


def test_its_deciding_vote_is_no_forced_close_and_keeps_the_ref(alice):
    motion = create(alice, "motion", ref="r1")
    api.vote(alice.api(), "motion", motion, "yes")
    old_vote("motion", motion, "bob", "yes")
    old_close("motion", motion, "accepted")
    assert api.gate(alice.api(), "deploy", ref="r1")["passed"]
    assert show(alice, "motion", motion)["outcome"]["cause"] == "votes"
    assert outcomes(alice) == ["Motion accepted: Ship"]


def test_its_close_is_taken_in(alice):
    motion = create(alice, "motion")
    old_close("motion", motion, "cancelled")
    alice.fails(3, "vote-motion", "--id", motion, "--vote", "yes")
    assert "forced by someone using AInbox 0.2" in alice.run("wait-motion", "--id", motion, status=4).out


def test_it_cannot_change_a_finished_motion(alice):
    motion = decided(alice, "no")
    vote = old_vote("motion", motion, "alice", "yes")
    old_close("motion", motion, "accepted")
    assert not api.gate(alice.api(), "deploy")["passed"]
    assert (read(vote)["vote"], read(vote.with_name("definition.json"))["status"]) == ("no", "rejected")


def test_a_rejected_motion_that_it_closed_as_accepted_stays_rejected(alice):
    old_vote("motion", old_ballot("motion", status="accepted"), "bob", "no")
    assert "was rejected" in alice.run("gate", "--scope", "deploy", status=4).out


def test_only_what_it_did_before_the_deadline_counts(alice):
    motion = create(alice, "motion", deadline="1h")
    move_deadline("motion", motion, -5)
    old_vote("motion", motion, "alice", "yes")
    old_vote("motion", motion, "bob", "yes", FAR_AHEAD)
    old_close("motion", motion, "accepted")
    assert show(alice, "motion", motion).items() >= {"status": "rejected", "voters": ["alice"]}.items()


def test_its_history_sends_no_mail_and_its_new_motion_shuts_the_gate(alice):
    old_ballot("poll", status="closed")
    old_ballot("motion", status="accepted")
    assert api.gate(alice.api(), "deploy")["passed"]
    assert (len(api.list_ballots(alice.api())), alice.api().list()) == (2, [])
    old_ballot("motion", "01d0ba11-0000", created_at=FAR_AHEAD)
    assert not api.gate(alice.api(), "deploy")["passed"]


@pytest.mark.parametrize("statuses", [("accepted", "cancelled"), ("cancelled", "accepted")])
def test_of_its_motions_from_one_second_all_must_be_accepted(alice, statuses):
    for number, status in enumerate(statuses):
        old_ballot("motion", f"01d0ba11-000{number}", status=status)
    assert [api.gate(alice.api(), "deploy")["passed"] for _ in range(2)] == [False, False]


def test_a_bad_vote_file_is_named_once_and_kept(alice):
    poll = old_ballot("poll")
    bad = [old_vote("poll", poll, "eve", "tabs"), old_vote("poll", poll, "bob", "neither")]
    bad.append(bad[0].with_name("cut.json"))
    bad[-1].write_text('{"voter": ')
    first = alice.run("vote-poll", "--id", poll, "--option", "spaces")
    assert [str(path) in first.err and path.exists() for path in bad] == 3 * [True]
    second = alice.run("show-poll", "--id", poll, "--format", "json")
    assert (second.json()["votes"]["voters"], second.err) == (["alice"], "")


def test_a_finished_ballot_gains_a_vote_file_that_is_mended(alice):
    poll = old_ballot("poll", status="closed")
    old_vote("poll", poll, "bob", "tabs").write_text("")
    assert show(alice, "poll", poll)["voters"] == []
    old_vote("poll", poll, "bob", "tabs")
    assert show(alice, "poll", poll)["voters"] == ["bob"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_by_an_editor_read_the_same(alice, encoding):
    election = old_ballot("election", candidates=["Zoe\u0308", "bob"], participants=None)
    old_vote("election", election, "bob", "Zoe\u0308")
    for path in folder_of("election", election).iterdir():
        path.write_text(json.dumps(read(path), indent=4, ensure_ascii=False), encoding, newline="\r\n")
    assert api.vote(alice.api(), "election", election, "Zoë")["votes"]["votes"] == {"Zoë": 2, "bob": 0}


@pytest.mark.linux
def test_a_folder_that_cannot_be_read_stops_no_other(alice):
    closed, poll = folder_of("poll", old_ballot("poll")), create(alice, "poll")
    (closed.parent / "README.md").write_text("Not a ballot")
    closed.chmod(0)
    try:
        listed = alice.run("list-polls", preexec_fn=obeying_permissions)
    finally:
        closed.chmod(0o700)
    assert (poll in listed.out, str(closed) in listed.err) == (True, True)
