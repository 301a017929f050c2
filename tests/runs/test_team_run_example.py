"""The example and the manual's commands, as they are printed."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from support import ROOT, program
from support.runs import data_of

PATH = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1]


def test_the_example_prints_what_its_readme_shows(alice, home):
    example = ROOT / "examples" / "team-run"
    printed = alice.run(example / "team_run.py", command=[sys.executable], env=PATH).out
    assert printed.splitlines() == block(example / "README.md", "text").splitlines()
    assert not (home / ".mailbox").exists()


def test_the_manuals_first_commands_run(alice):
    lines = block(ROOT / "docs" / "runs.md", "sh").splitlines()
    *_, last = [data_of(alice.run(*shlex.split(line)[1:])) for line in lines]
    assert [task["state"] for task in last["tasks"]] == ["assigned"]


@pytest.mark.linux
@pytest.mark.parametrize(("words", "offered"), [("hand", "handoff"), ("send --ty", "--type")])
def test_bash_completes_run_commands(alice, words, offered):
    script = f"""
        eval "$(mailbox completion bash)"
        COMP_WORDS=(mailbox --run job {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _mailbox_completion mailbox; echo "${{COMPREPLY[@]}}"
    """
    assert alice.run(script, command=[program("bash"), "-c"], env=PATH).out == f"{offered}\n"
