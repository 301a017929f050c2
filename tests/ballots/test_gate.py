"""The gate passes only when it should."""

import shutil
import time

import pytest

from ainbox._ballots import api
from ainbox._exchanges.folder.exchange import FolderExchange

from support import git, read_only, repository
from support.ballots import (
    create,
    decided,
    edit,
    folder_of,
    move_deadline,
    old_ballot,
    old_vote,
    record_path,
    shared,
    show,
)

GATE = ("gate", "--scope", "deploy")


def passes(one, ref=None):
    return api.gate(one.api(), "deploy", ref=ref)["passed"]


def test_it_says_what_it_is_waiting_for_and_from_whom(alice, bob):
    assert "No blocking motion" in alice.run(*GATE).out
    motion = create(alice, "motion")
    api.vote(alice.api(), "motion", motion, "yes")
    assert f"Motion {motion} (Ship) is waiting for bob" in alice.run(*GATE, status=4).out
    assert alice.json(*GATE, "--timeout-seconds", 0.05, status=4)["waiting_for"] == ["bob"]
    alice.run("gate", "--scope", "other")
    api.vote(bob.api(), "motion", motion, "yes")
    assert alice.run(*GATE).out.startswith("Gate passed: deploy\n")


def test_the_latest_motion_decides_once_none_is_open(alice):
    earlier = create(alice, "motion")
    decided(alice, "yes")
    assert not passes(alice)
    api.close(alice.api(), "motion", earlier)
    assert passes(alice)
    for choice in ("no", "yes", "no", "yes"):
        decided(alice, choice)
        assert passes(alice) == (choice == "yes")
    api.close(alice.api(), "motion", create(alice, "motion"))
    assert "was cancelled" in alice.run(*GATE, status=4).out


def test_a_later_motion_is_the_latest_though_its_clock_is_behind(alice, monkeypatch):
    decided(alice, "yes")
    monkeypatch.setattr(time, "time_ns", lambda real=time.time_ns: real() - 3600 * 10**9)
    decided(alice, "no")
    assert not passes(alice)


def test_advisory_motions_neither_shut_nor_open_it(alice):
    create(alice, "motion", advisory=True)
    decided(alice, "no", advisory=True)
    assert passes(alice)
    decided(alice, "yes", advisory=True, ref="r1")
    assert not passes(alice, "r1")
    decided(alice, "no")
    decided(alice, "yes", advisory=True)
    assert not passes(alice)


def test_a_ref_needs_a_motion_of_its_own(alice):
    assert "on the ref r1" in alice.run(*GATE, "--ref", "r1", status=4).out
    decided(alice, "yes")
    decided(alice, "yes", ref="r1", scope="other")
    decided(alice, "yes", ref="r12")
    assert not passes(alice, "r1")
    decided(alice, "yes", ref="r1")
    assert (passes(alice, "r1"), passes(alice, "r12")) == (True, True)
    decided(alice, "no", ref="r1")
    assert not passes(alice, "r12")
    decided(alice, "yes", ref="r2")
    assert (passes(alice, "r1"), passes(alice, "r12")) == (False, True)
    alice.fails(3, *GATE, "--ref", "")


def test_a_name_that_git_knows_is_bound_to_its_commit(alice, bob):
    reviewed = git(repository(alice.folder), "rev-parse", "HEAD").strip()
    assert show(alice, "motion", decided(alice, "yes", ref="HEAD"))["ref"] == reviewed
    assert all(passes(alice, ref) for ref in ("HEAD", reviewed, reviewed[:8]))
    git(alice.folder, "commit", "--allow-empty", "-m", "Unreviewed")
    assert (passes(alice, "HEAD"), passes(alice, "HEAD~1"), passes(bob, reviewed)) == (False, True, True)
    assert "give --ref the whole hash" in bob.run(*GATE, "--ref", reviewed[:8], status=4).out
    assert "whole hash" not in alice.run(*GATE, "--ref", "HEAD", status=4).out
    short = git(alice.folder, "rev-parse", "--short", "HEAD").strip()
    decided(bob, "yes", ref=short)
    assert passes(alice, short)


def test_a_missed_deadline_shuts_it(alice):
    decided(alice, "yes")
    move_deadline("motion", create(alice, "motion", deadline="1h"), -1)
    assert "was rejected. The deadline passed" in alice.run(*GATE, status=4).out


def _edited(change):
    return lambda path: edit(path, lambda stored: change(stored["value"]))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:80]),
        _edited(lambda value: value.update(schema=2)),
        _edited(lambda value: value.update(votes=[])),
        _edited(lambda value: value.update(votes=value["votes"] * 2)),
        _edited(lambda value: value.update(outcome={})),
        _edited(lambda value: value["votes"][0].update(vote="no")),
        _edited(lambda value: value["votes"][0].update(voter="eve")),
        _edited(lambda value: value["votes"][0].update(ballot="motion:other")),
        _edited(lambda value: value["definition"].update(ref="unreviewed")),
        _edited(lambda value: value["definition"].update(blocking="yes")),
        _edited(lambda value: value["definition"].update(title="\ud800")),
    ],
)
def test_a_damaged_record_shuts_it_and_is_named(alice, damage):
    path = record_path("motion", decided(alice, "yes"))
    damage(path)
    damaged = path.read_bytes()
    verdict = api.gate(alice.api(), "deploy")
    assert (verdict["passed"], [entry["path"] for entry in verdict["damaged"]]) == (False, [str(path)])
    assert path.read_bytes() == damaged


def test_a_damaged_record_stops_no_other_and_is_restored_once_moved_away(alice):
    motion, other = decided(alice, "yes"), decided(alice, "yes", scope="other")
    path = record_path("motion", motion)
    path.write_text("")
    assert f"{path} is damaged" in alice.run(*GATE, status=4).out
    assert str(path) in alice.fails(1, "show-motion", "--id", motion)
    assert str(path) in alice.run("doctor", status=None).out
    listed = alice.run("list-motions")
    assert (other in listed.out, str(path) in listed.err) == (True, True)
    alice.run("gate", "--scope", "other")
    path.unlink()
    assert passes(alice)
    assert show(alice, "motion", motion)["voters"] == ["alice"]


@pytest.mark.parametrize("name", ["definition.json", "alice.json"])
@pytest.mark.parametrize("content", ["{", "{}", '{"voter": "alice", "vote": "maybe"}'])
def test_a_damaged_file_beside_the_record_shuts_it_too_and_is_kept(alice, name, content):
    path = folder_of("motion", decided(alice, "yes")) / name
    path.write_text(content)
    assert f"{path} is damaged" in alice.run(*GATE, status=4).out
    assert path.read_text() == content
    path.unlink()
    assert passes(alice)


def test_a_damaged_vote_does_not_turn_a_motion_of_0_2_into_a_forced_one(alice):
    motion = old_ballot("motion", status="accepted")
    old_vote("motion", motion, "alice", "yes")
    path = old_vote("motion", motion, "bob", "maybe")
    assert f"{path} is damaged" in alice.run(*GATE, status=4).out
    assert f"{path} is damaged" in alice.run("doctor").out
    old_vote("motion", motion, "bob", "yes")
    old_vote("motion", motion, "outsider", "no")
    assert passes(alice)
    assert show(alice, "motion", motion)["outcome"]["cause"] == "votes"


def test_a_motion_of_unknown_scope_shuts_every_gate(alice):
    decided(alice, "yes")
    path = folder_of("motion", old_ballot("motion", scope="other")) / "definition.json"
    whole = path.read_bytes()
    for damaged in (whole[:20], whole.replace(b'"quorum": 2', b'"quorum": 9')):
        path.write_bytes(damaged)
        assert str(path) in alice.run(*GATE, status=4).out
        assert alice.run("doctor", status=None).out.count(str(path)) == 1
    path.write_bytes(whole)
    assert passes(alice)


def test_removing_the_latest_motion_does_not_open_it(alice):
    decided(alice, "yes")
    motion = decided(alice, "no")
    record_path("motion", motion).unlink()
    shutil.rmtree(folder_of("motion", motion))
    assert f"motion {motion} is damaged: it is gone" in alice.run(*GATE, status=4).out
    decided(alice, "yes")
    assert passes(alice)


def _garble(folder):
    for path in folder.iterdir():
        path.write_text("{")


@pytest.mark.parametrize("index", ["ballots-unfinished", "motions-latest"])
@pytest.mark.parametrize("harm", [shutil.rmtree, _garble])
def test_a_lost_or_damaged_index_changes_no_verdict(alice, index, harm):
    earlier = create(alice, "motion")
    decided(alice, "no", ref="r2")
    decided(alice, "yes", ref="r1")
    for is_open in (True, False):
        for _ in range(2):
            harm(shared() / "records" / index)
            assert [passes(alice, ref) for ref in (None, "r1", "r2", None)] == [
                not is_open,
                not is_open,
                False,
                not is_open,
            ]
        api.close(alice.api(), "motion", earlier)
    harm(shared() / "records" / index)
    decided(alice, "no")
    assert not passes(alice)


def test_neither_it_nor_notices_read_superseded_motions(alice):
    for _ in range(3):
        record_path("motion", decided(alice, "no")).write_text("unreadable, were it read")
    decided(alice, "yes")
    warnings = []
    mailbox = alice.api(on_warning=warnings.append)
    assert (api.gate(mailbox, "deploy")["passed"], api.list_ballots(mailbox, status="open")) == (True, [])
    assert warnings == []


@pytest.mark.linux
def test_it_needs_no_right_to_write_even_for_motions_of_0_2(alice):
    motion = old_ballot("motion")
    for voter, status in (("alice", 4), ("bob", 0)):
        old_vote("motion", motion, voter, "yes")
        with read_only(shared().parent) as bound:
            alice.run(*GATE, status=status, **bound)
    assert not (shared() / "records").exists()


def test_it_works_on_an_exchange_without_a_mirror(alice, bob, monkeypatch):
    monkeypatch.setattr(FolderExchange, "mirror", None)
    motion = create(alice, "motion", ["bob"], ref="r1")
    assert (passes(alice), [notice.kind for notice in bob.notices()]) == (False, ["ballot"])
    api.vote(bob.api(), "motion", motion, "yes")
    assert (passes(alice, "r1"), len(api.list_ballots(alice.api()))) == (True, 1)
    assert not (shared() / "motions").exists()
