"""Installed outside the checkout, it runs."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, git, repository

# pip finds its package index through the real home folder's settings; nothing is written there.
FOR_PIP = {**os.environ, "PIP_NO_CACHE_DIR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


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
    for_pip = {name: value for name, value in FOR_PIP.items() if name.startswith("PIP_")}
    shown = alice.run(command=[sys.executable, checkout / "scripts" / "demo"], env=for_pip | pip_index()).out
    assert "> Yes, merge it." in shown
    assert list(home.iterdir()) == []


def pip_index():
    """The index settings that pip has on this machine, as variables that hold under another home folder."""
    lines = run(sys.executable, "-m", "pip", "config", "list").splitlines()
    settings = (line.removeprefix("global.").split("=", 1) for line in lines if line.startswith("global."))
    return {
        f"PIP_{key.upper().replace('-', '_')}": value.strip("'").replace("\\n", " ")
        for key, value in settings
    }
