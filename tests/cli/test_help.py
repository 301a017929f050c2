"""Help, completion and the reference that is made from them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, program


def test_every_way_of_asking_for_help_agrees(alice):
    overview = alice.run("--help").out
    assert alice.run().out == alice.run("help").out == alice.run("-h").out == overview
    assert alice.run("help", "send").out == alice.run("send", "--help").out
    assert alice.json("help") == {"help": overview.removesuffix("\n")}
    alice.fails(2, "help", "nothing")


def test_the_overview_leads_with_a_dozen_commands_and_names_all_others(alice):
    overview = alice.run("--help").out
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    names = set(re.findall(r"^#+ `?mailbox ([a-z][a-z-]*)`?$", reference, re.M))
    assert len(names) > 50
    assert names <= set(re.findall(r"[a-z-]+", overview))
    daily = re.findall(r"^  (\S+)  +[A-Z]", overview.split("Every day:")[1].split("More:")[0], re.M)
    assert (len(daily), daily[0]) == (12, "next")
    current, older = (set(part.split()) for part in overview.split("Kept for older tools:"))
    assert {"read", "sync", "run-create"} <= older - current
    assert len(overview) < 2000


def test_common_options_go_before_or_after_the_command(alice):
    assert alice.run("--as", "x", "--format", "json", "config").json() == alice.json("config", "--as", "x")


def test_the_command_reference_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "_reference.py", tmp_path / "commands.md"], check=True)
    committed = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert committed == (tmp_path / "commands.md").read_text("utf-8"), "Run ./scripts/write-reference"


@pytest.mark.linux
@pytest.mark.parametrize(
    ("words", "offered"),
    [("thr", "thread"), ("send --sub", "--subject"), ("send --to b", "bob"), ("read --id ''", None)],
)
def test_bash_completes_commands_options_names_and_ids(alice, bob, words, offered):
    unread = bob.send("alice")
    alice.run("sync")
    script = f"""
        eval "$(mailbox completion bash)"
        COMP_WORDS=(mailbox {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _mailbox_completion mailbox; echo "${{COMPREPLY[@]}}"
    """
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    assert alice.run(script, command=[program("bash"), "-c"], env=path).out == f"{offered or unread}\n"


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(alice, shell):
    assert f"_MAILBOX_COMPLETE={shell}_complete" in alice.run("completion", shell).out


@pytest.mark.parametrize("flag", ["--timeout", "--timeout-seconds"])
def test_every_timeout_takes_both_flags_and_a_duration(alice, flag):
    assert "within 0.1 s" in alice.fails(5, "wait", flag, "0.1s")
    assert "Gate passed" in alice.run("gate", "--scope", "s", flag, "1m").out
    assert "such as 2m" in alice.fails(2, "ask", "--to", "bob", "--subject", "s", flag, "soon")
