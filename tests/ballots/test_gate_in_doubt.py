"""Neither a move, a failing git, a wrong clock nor the gated agent itself opens the gate."""

import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from ainbox._ballots import api
from ainbox._ballots.tools import TOOLS
from ainbox._core.errors import InvalidValueError

from support import MAILBOX, git, repository
from support.ballots import create, decided, edit, folder_of, old_ballot, record_path, shared

GATE = ("gate", "--scope", "deploy")


def passes(one, **demands):
    return api.gate(one.api(), "deploy", **demands)["passed"]


@pytest.fixture
def target(alice, home, monkeypatch):
    """Another exchange, with an accepted motion."""
    with monkeypatch.context() as there:
        there.setenv("MAILBOX_SHARED", str(home / "target"))
        decided(alice, "yes")
    return {"MAILBOX_SHARED": home / "target"}


def _removed(one):
    motion = decided(one, "no")
    record_path("motion", motion).unlink()
    shutil.rmtree(folder_of("motion", motion))


@pytest.mark.parametrize("shut", [lambda one: decided(one, "no"), lambda _: old_ballot("motion"), _removed])
def test_what_shut_it_before_a_move_shuts_it_afterwards(alice, target, shut):
    shut(alice)
    kept = alice.json("exchange", "move", *target.values())["kept"]
    assert {entry["collection"] for entry in kept} <= {"agents", "receipts"}
    alice.run(*GATE, env=target, status=4)


def test_a_motion_too_damaged_to_move_shuts_it_until_it_is_mended(alice, target):
    path = record_path("motion", create(alice, "motion"))
    decided(alice, "yes")
    whole = path.read_bytes()
    path.write_text("{")
    alice.run("exchange", "move", *target.values())
    assert "repeat the move" in alice.run(*GATE, env=target, status=4).out
    path.write_bytes(whole)
    api.close(alice.api(), "motion", path.stem)
    alice.run("exchange", "move", *target.values())
    alice.run(*GATE, env=target)


def test_a_damaged_rejection_shuts_it_though_the_index_is_stale(alice):
    decided(alice, "yes")
    stale = {path: path.read_bytes() for path in (shared() / "records" / "motions-latest").iterdir()}
    record_path("motion", decided(alice, "no")).write_text("{")
    for path, content in stale.items():
        path.write_bytes(content)
    assert not passes(alice)


def test_a_stale_index_and_a_slow_clock_do_not_hide_a_rejection(alice, monkeypatch):
    decided(alice, "yes")
    for path in (shared() / "records" / "motions-latest").glob("*deploy*"):
        edit(path, lambda stored: stored["value"].update(order=1))
    monkeypatch.setattr(time, "time_ns", lambda real=time.time_ns: real() - 3600 * 10**9)
    decided(alice, "no")
    assert not passes(alice)


def test_a_yes_from_a_fast_clock_does_not_outlast_a_rejection_elsewhere(alice, home, monkeypatch):
    with monkeypatch.context() as there:
        there.setenv("MAILBOX_SHARED", str(home / "fast"))
        there.setattr(time, "time_ns", lambda real=time.time_ns: real() + 3600 * 10**9)
        decided(alice, "yes")
    decided(alice, "no")
    alice.run("exchange", "move", shared().parent, "--from", home / "fast")
    assert "dated in the future" in alice.run(*GATE, status=4).out
    decided(alice, "yes")
    assert passes(alice)


@pytest.mark.parametrize("fault", ["owner", "missing", "HEAD", "config", "branch", "objects"])
def test_a_failure_of_git_is_no_unknown_ref(alice, monkeypatch, fault):
    inside = repository(alice.folder) / ".git"
    git(alice.folder, "branch", "topic")
    decided(alice, "yes", ref="build-7")
    if fault == "owner":
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    elif fault == "missing":
        monkeypatch.setenv("PATH", str(inside))
    elif fault == "objects":
        for folder in inside.glob("objects/??"):
            folder.rename(inside / folder.name)
    else:
        (inside / ("refs/heads/topic" if fault == "branch" else fault)).write_text("[garbled")
    for act in (lambda: passes(alice, ref="topic"), lambda: create(alice, "motion", ref="topic")):
        with pytest.raises(InvalidValueError, match="git could not look up"):
            act()


def test_a_required_yes_is_the_agents_own(alice, bob):
    assert "takes a yes from bob" in alice.run(*GATE, "--require", "bob", status=4).out
    api.close(alice.api(), "motion", create(alice, "motion"), status="accepted")
    assert (passes(alice), passes(alice, require=["bob"])) == (True, False)
    rejected = decided(bob, "no", ref="r1")
    decided(alice, "yes", ref="r1")
    assert "lacks the required yes of bob" in alice.run(*GATE, "--require", "bob", status=4).out
    decided(bob, "yes", ref="r1")
    assert f"follows a rejection: Motion {rejected}" in alice.run(*GATE, "--require", "bob").out
    assert alice.json(*GATE, "--ref", "r1")["follows_rejection"] == [rejected]
    alice.run(*GATE, "--require", "alice", "--require", "bob", status=4)
    decided(bob, "yes", ref="r2")
    assert alice.json(*GATE, "--ref", "r2")["follows_rejection"] == []
    alice.fails(3, *GATE, "--require", " ")


def test_the_tool_takes_require_too(alice):
    decided(alice, "yes")

    def look(name):
        return TOOLS[0].run(alice.api(), {"scope": "deploy", "require": [name]})["passed"]

    assert (look("alice"), look("bob")) == (True, False)
    with pytest.raises(InvalidValueError):
        look("")


@pytest.mark.posix
def test_the_documented_hook_holds_a_push(alice, bob, agent, home, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "how-to" / "gate-a-deploy.md").read_text("utf-8")
    (recipe,) = re.findall(r"```sh\n(#!/bin/sh\n.*?)```", manual, re.DOTALL)
    hook, command = repository(alice.folder) / ".git" / "hooks" / "pre-push", home / "bin" / "mailbox"
    for path, script in ((hook, recipe), (command, f'#!/bin/sh\nexec {shlex.join(MAILBOX)} "$@"\n')):
        path.parent.mkdir(exist_ok=True)
        path.write_text(script)
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(command.parent), prepend=os.pathsep)
    git(home, "init", "--bare", "remote.git")

    def refusal(refspec="HEAD:refs/heads/main"):
        try:
            git(alice.folder, "push", home / "remote.git", refspec)
        except subprocess.CalledProcessError as error:
            return error.stdout + error.stderr
        return None

    decided(alice, "yes", scope="push", ref="HEAD")
    assert "required yes of reviewer" in refusal()
    motion = create(alice, "motion", ["reviewer"], scope="push", ref="HEAD")
    api.vote(agent("reviewer").api(), "motion", motion, "yes")
    git(alice.folder, "tag", "-am", "One", "v1")
    assert (refusal(), refusal("v1")) == (None, None)
    git(alice.folder, "commit", "--allow-empty", "-m", "Unreviewed")
    assert "none is on record" in refusal()
    assert refusal(":refs/tags/v1")


def test_a_superseded_rejection_counts_again_once_its_successors_and_the_index_are_gone(alice):
    decided(alice, "no")
    successors = [decided(alice, "yes") for _ in range(3)]
    assert passes(alice)
    for motion in successors:
        record_path("motion", motion).unlink()
        shutil.rmtree(folder_of("motion", motion))
    for path in (shared() / "records" / "motions-latest").glob("*deploy*"):
        path.unlink()
    assert not passes(alice)


def test_a_pass_follows_an_old_rejection_of_its_ref_but_not_one_without_a_ref(alice):
    rejected = [decided(alice, "no", ref="r1"), decided(alice, "no")]
    for follows in (rejected[1:], [], []):
        decided(alice, "yes")
        assert api.gate(alice.api(), "deploy")["follows_rejection"] == follows
    decided(alice, "yes", ref="r1")
    assert api.gate(alice.api(), "deploy")["follows_rejection"] == rejected[:1]


def test_a_move_leaves_each_exchange_its_own_time_of_sweeping(alice, target):
    decided(alice, "yes")
    (swept,) = (shared() / "records" / "sweeps").glob("*.json")
    swept.write_text(re.sub(r"\d{10}", str(int(time.time()) + 1), swept.read_text()))
    kept = alice.json("exchange", "move", *target.values())["kept"]
    assert "sweeps" not in {entry["collection"] for entry in kept}
