"""Ballots that AInbox 0.2 itself wrote, in the folder that AINBOX_0_2_SAMPLE names."""

import json

import pytest

from support.samples import writable_copy


@pytest.fixture
def sample(tmp_path, monkeypatch):
    copy = writable_copy("AINBOX_0_2_SAMPLE", tmp_path / "sample")
    monkeypatch.setenv("MAILBOX_SHARED", str(copy / "shared-root"))
    return copy


def expected(sample, kind):
    return json.loads((sample / "expected" / f"show-{kind}.json").read_text("utf-8"))


@pytest.mark.parametrize("kind", ["poll", "election", "motion"])
def test_a_ballot_shows_as_it_did_and_its_files_are_left_alone(sample, alice, kind):
    folder = sample / "shared-root" / "shared" / f"{kind}s"
    before = {path: path.read_bytes() for path in folder.rglob("*.json")}
    printed = expected(sample, kind)
    shown = alice.json(f"show-{kind}", "--id", printed[kind]["id"])
    assert {part: {key: shown[part][key] for key in printed[part]} for part in printed} == printed
    assert alice.json(f"list-{kind}s") == [shown[kind]]
    assert {path: path.read_bytes() for path in folder.rglob("*.json")} == before


def test_the_open_ones_can_be_voted_on(sample, agent):
    reviewer = agent("reviewer", folder=sample / "reviewer")
    poll, motion = (expected(sample, kind)[kind]["id"] for kind in ("poll", "motion"))
    assert reviewer.json("vote-poll", "--id", poll, "--option", "sqlite")["votes"]["tied"] == [
        "files",
        "sqlite",
    ]
    assert reviewer.json("gate", "--scope", "release", status=4)["waiting_for"] == ["reviewer"]
    reviewer.run("vote-motion", "--id", motion, "--vote", "yes")
    reviewer.run("gate", "--scope", "release")
