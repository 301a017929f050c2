"""Installed outside the checkout, it runs."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, git, repository
from support.install import FOR_PIP, pip_settings


def run(*command, **options):
    done = subprocess.run(command, env=FOR_PIP, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """What a clone would hold."""
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_with_the_source_gone(checkout, tmp_path, alice, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", checkout)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    else:
        git(repository(checkout), "add", ".")
        git(checkout, "commit", "-m", "Everything")
        requirement = f"git+{checkout.as_uri()}"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-m", "pip", "install", requirement)
    checkout.rename(tmp_path / "gone")

    installed = {"command": [programs / "mailbox"]}
    alice.run("init", **installed)
    alice.send("alice", **installed)
    alice.fails(5, "wait", "--from", "nobody", "--timeout", 0.1, **installed)
    assert alice.json("read", **installed)["subject"] == "Hello"
    alice.run("--run", "job", "run-create", "--label", "L", **installed)
    assign = ("--run", "job", "assign", "--to", "bob", "--send-key", "k", "--body", "Go.")
    assert os.path.isfile(alice.json(*assign, **installed)["data"]["packet"]["skill_path"])


def test_the_demo_sets_itself_up_and_leaves_the_home_folder_alone(checkout, alice, home):
    shown = alice.run(command=[sys.executable, checkout / "scripts" / "demo"], env=pip_settings()).out
    assert "> Yes, merge it." in shown
    assert list(home.iterdir()) == []
