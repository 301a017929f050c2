"""examples/headless-workflow, with the real `claude` and a scripted model."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, program
from support.install import FOR_POWERSHELL, write_script
from support.scripted_model import Shell

pytestmark = pytest.mark.posix

EXAMPLE = ROOT / "examples" / "headless-workflow"
TASK = "Name the café's $tool & a|b \\1."


def asked(request):
    return re.search(r"^You are (?:ada|ben|cy)\b.*(?:\n.+){2}", request.opening, re.MULTILINE)[0]


def step(start, **words):
    def following(request):
        command = re.search(rf"`(mailbox {start}[^`]*)`", asked(request))[1]
        for placeholder, word in words.items():
            command = command.replace(placeholder, word(request) if callable(word) else word)
        return Shell(command)

    return following


def passing_on(word):
    """A body that shows what was read."""
    return lambda request: re.search(r"^chain\S*", request.news, re.MULTILINE)[0] + f"-{word}"


def run(claude, shell):
    path = [os.path.dirname(sys.executable), os.path.dirname(claude.program), claude.env["PATH"]]
    start = (
        [EXAMPLE / "run.sh"]
        if shell == "sh"
        else [program("pwsh"), "-NoProfile", "-File", EXAMPLE / "run.ps1"]
    )
    env = {**claude.env, **FOR_POWERSHELL, "LANG": "C.UTF-8", "PATH": os.pathsep.join(path)}
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8"}
    return subprocess.run([*start, TASK], env=env, cwd=claude.home, check=False, **streams)


@pytest.mark.parametrize(
    ("shell", "votes", "roles"),
    [("sh", "cy cy ada", "cy ada ben"), ("powershell", "ben cy ada", "ada ben cy")],
)
def test_it_elects_hands_off_and_reports(real, model, home, shell, votes, roles):
    for voter, choice in zip(("ada", "ben", "cy"), votes.split(), strict=True):
        model.script(f"You are {voter}. Three agents", step("vote-election", NAME=choice))
    briefing = model.script("the elected orchestrator", step("send", TEXT="chain"))
    for role in ("proposer", "reviewer", "orchestrator"):
        model.script(f", the {role}. ", step("next"), step("send", TEXT=passing_on(role)))
    done = run(real("claude"), shell)
    assert done.returncode == 0, done.stderr
    report = json.loads(Path(done.stdout.strip()).read_text("utf-8"))
    orchestrator, proposer, reviewer = roles.split()
    assert report["election"]["votes"]["total_votes"] == 3
    assert report["roles"] == {"orchestrator": orchestrator, "proposer": proposer, "reviewer": reviewer}
    assert [message["to"] for message in report["handoffs"]] == [proposer, reviewer, orchestrator]
    assert report["decision"]["body"].strip() == "chain-proposer-reviewer-orchestrator"
    assert TASK in briefing.at(0).opening
    assert f'your mailbox name is "{orchestrator}"' in briefing.at(0).text
    assert not (home / ".mailbox" / "shared").exists()


def test_it_stops_when_an_agent_does_not_do_its_part(real, tmp_path):
    idler = real("claude")
    only_voting = "grep -o 'mailbox vote-election --id [^ ]*' | sed 's/$/ --candidate ben/' | sh; exit 0"
    idler.program = write_script(tmp_path / "idler" / "claude", only_voting)
    done = run(idler, "sh")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Error: ben sent nothing to ada. See " in done.stderr
