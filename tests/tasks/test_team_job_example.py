"""examples/team-job does the job, at the cost that its README gives."""

import os
import re
import sys
from pathlib import Path

import pytest

from support import ROOT, Agent, git, program

EXAMPLE = ROOT / "examples" / "team-job"
PATH = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}


@pytest.fixture(autouse=True)
def _needs_git():
    program("git")


def costs(text):
    rows = re.findall(r"(?m)^(\w+) +(\d+) +(\d+) +(\d+)$", text)
    return {name: tuple(map(int, numbers)) for name, *numbers in rows}


def test_the_script_does_the_job_at_the_cost_that_the_readme_gives(alice, home):
    measured = costs(alice.run("-B", EXAMPLE / "team_job.py", command=[sys.executable], env=PATH).out)
    stated = costs((EXAMPLE / "README.md").read_text("utf-8"))
    assert {name: row[0] for name, row in measured.items()} == {name: row[0] for name, row in stated.items()}
    _, output, from_hooks = measured["all"]
    assert output == pytest.approx(stated["all"][1], rel=0.1)
    assert 0 < from_hooks < 1.5 * stated["all"][2]  # On a busy machine, a hook leaves its news to `next`.
    assert not (home / ".mailbox").exists()


def test_the_project_can_be_set_up_alone_for_agents_that_are_told_no_commands(alice, tmp_path):
    shop = tmp_path / "shop"
    alice.run(EXAMPLE / "set_up.py", shop, command=[sys.executable], env=PATH)
    ann = Agent("ann", shop / "ann", named=False)
    assert sorted(
        one["to"] for one in ann.json("send", "--now", "--to=@project", "--subject=Hi", "--body=x")
    ) == ["ben", "lead"]
    assert (git(shop / "lead", "status", "--porcelain"), (shop / "exchange").is_dir()) == ("", True)
    for name in ("lead", "ann", "ben"):
        assert not re.search("mailbox|--", (EXAMPLE / "job" / f"{name}.md").read_text("utf-8"))
