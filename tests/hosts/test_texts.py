"""The generated plugins, and the texts that teach a model the commands."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from ainbox import __version__
from ainbox._hosts.permissions import HARMLESS

from support import ROOT, Agent

GUIDE = ROOT / "ainbox" / "_setup" / "MAILBOX.md"
TEXTS = [*ROOT.glob("agents/*.md"), *ROOT.glob("skills/*/SKILL.md"), *ROOT.glob("marketplace/commands/*.md")]
# Waits are cut short, and nothing of the user's is set up.
INSTEAD = {"--timeout 100": "--timeout 0", "mailbox next": "mailbox next --timeout 0"}
INSTEAD |= {"mailbox ask ": "mailbox ask --timeout 0 ", " -g": " -g --dry-run", " MS": " 500"}
INSTEAD |= {"--wait 100": "--wait 0"}
# A process for each line would take twenty times as long.
_EACH_IN_TURN = """
import json, sys
from ainbox._cli.main import run
print("\\n", [run(words) for words in json.loads(sys.argv[1])])
"""


def mailbox_lines(text):
    inline = re.findall(r"`(mailbox [^`]+)`", text)
    in_blocks = re.findall(r"^mailbox (?:[^'\n]|'[^']*')*", "".join(text.split("```")[1::2]), re.MULTILINE)
    return inline + in_blocks


def every_line():
    return [line for path in [GUIDE, *sorted(TEXTS)] for line in mailbox_lines(path.read_text("utf-8"))]


def passes_permission_rules(line):
    """Hosts match the subcommand as the second word, and ask about any line that is more than words."""
    unquoted = re.sub(r"'[^']*'", "", line)
    return not re.search(r"^mailbox -|[|&;<>$`\"\\\n]", unquoted) and not re.search(r"\n\s*#", line)


def usage_errors(one, lines):
    (one.folder / "FILE").write_text("Some text.\n")
    typed = {}
    for line in dict.fromkeys(lines):
        changed = line.replace(" DB ", f" {shlex.quote(str(one.box / 'runs.sqlite3'))} ")
        for words, instead in INSTEAD.items():
            changed = changed.replace(words, instead)
        typed[line] = shlex.split(changed)[1:]
    command = [sys.executable, "-c", _EACH_IN_TURN, json.dumps(list(typed.values()))]
    statuses = one.run(command=command, env={"CLAUDE_CODE_SESSION_ID": "one"}).out.splitlines()[-1]
    return [line for line, status in zip(typed, json.loads(statuses), strict=True) if status == 2]


def test_the_real_command_line_takes_every_line(alice):
    lines = every_line()
    wrong = ["mailbox read --newest", "mailbox assign --run RUN --to NAME"]
    assert len(lines) > 100
    assert usage_errors(alice, [*lines, *wrong]) == wrong


def test_every_line_is_written_so_that_permission_rules_match_it():
    wrong = ["mailbox --as bob list", "mailbox sync && mailbox list", "mailbox send <<'END'"]
    assert [line for line in [*every_line(), *wrong] if not passes_permission_rules(line)] == wrong


def test_only_setting_up_and_teammates_need_approval_after_init_allow():
    taught = {line.split()[1] for line in every_line()}
    assert taught - set(HARMLESS) == {"init", "config", "doctor", "channel", "run-create", "teammate"}


def test_only_the_skills_of_runs_teach_runs():
    teaching = [path for path in [GUIDE, *TEXTS] if re.search("--run|mailbox-lead", path.read_text("utf-8"))]
    assert sorted(path.parent.name for path in teaching) == ["mailbox-lead", "mailbox-teammate"]


def following(path, one, start, **words):
    """Runs the first line of a text that has `start` in it, with `words` for those in capitals."""
    line = next(line for line in mailbox_lines(path.read_text("utf-8")) if start in line)
    return one.run(*(words.get(word, word) for word in shlex.split(line)[1:])).out


def id_to_answer(printed):
    return re.search(r"mailbox .*reply .*--id (\S+)", printed)[1]


def test_the_loop_of_the_guide_takes_a_job_to_its_result(alice, bob):
    bob.run("sync")
    following(GUIDE, alice, "send", NAME="bob", TEXT="Mend the parser")
    job = following(GUIDE, bob, "next")
    following(GUIDE, bob, "reply", ID=id_to_answer(job), TEXT="Mended")
    assert "Mended" in following(GUIDE, alice, "next")


def test_the_guide_and_the_skill_take_a_task_through_a_handoff_to_its_result(alice):
    skill = ROOT / "skills" / "mailbox-tasks" / "SKILL.md"
    ann, ben = (Agent(name, alice.folder, named=True) for name in ("ann", "ben"))
    following(GUIDE, alice, "task add", NAME="ann", TEXT="Mend the parser")
    task = re.search(r"task done --id (\S+)", following(GUIDE, ann, "next"))[1]
    following(skill, ann, "task note", ID=task, TEXT="The lexer works")
    following(skill, ann, "handoff --id ID --to", ID=task, OTHER="ben")
    assert "The lexer works" in following(GUIDE, ben, "next")
    following(GUIDE, ben, "task done", ID=task, TEXT="Mended")
    assert "Mended" in alice.run("next").out
    (alice.folder / "FILE").write_text(re.search("```yaml(.*?)```", skill.read_text("utf-8"), re.DOTALL)[1])
    assert "after schema" in following(skill, alice, "task plan")


def test_the_skills_of_runs_take_a_running_teammate_from_task_to_result(alice):
    lead, teammate = (ROOT / "skills" / name / "SKILL.md" for name in ("mailbox-lead", "mailbox-teammate"))
    (alice.folder / "FILE").write_text("Export the rows.\n")
    following(lead, alice, "run-create")
    packet = json.loads(following(lead, alice, "assign", NAME="ben"))["data"]["packet"]
    own = {"DB": packet["mailbox_db"], "ME": "ben", "LEAD": "alice", "TASK": packet["task_message_id"]}
    assert "Export the rows." in following(teammate, alice, "next --as", **own)
    assert "packet" in following(teammate, alice, "brief --as", **own)
    following(teammate, alice, "--type question", **own, TEXT="Which rows?")
    following(lead, alice, "reply", ID=id_to_answer(following(lead, alice, "next")), TEXT="All of them.")
    assert "All of them." in following(teammate, alice, "next --as", **own)
    (alice.folder / "FILE").write_text("Exported.\n")
    following(teammate, alice, "--id TASK --body-file", **own)
    assert "Exported." in following(lead, alice, "next")
    assert json.loads(following(lead, alice, "tasks"))["data"]["tasks"] == []


def test_every_option_named_in_passing_exists():
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    named = {
        flag for path in [GUIDE, *TEXTS] for flag in re.findall(r"`(--[a-z-]+)", path.read_text("utf-8"))
    }
    assert [flag for flag in named if not re.search(rf" {flag}\b", reference)] == []


def test_the_guide_and_the_skills_stay_short(alice):
    alice.run("init")
    assert len((alice.folder / ".claude" / "MAILBOX.md").read_text("utf-8")) < 1500
    assert max(len(path.read_text("utf-8")) for path in TEXTS) < 2500


@pytest.mark.parametrize("path", TEXTS, ids=lambda path: str(path.relative_to(ROOT)))
def test_each_text_has_a_header_and_is_in_a_plugin(path):
    header = yaml.safe_load(path.read_text("utf-8").split("---\n")[1])
    name = path.parent.name if path.name == "SKILL.md" else path.stem
    assert header["description"]
    assert header.get("name", name) == name
    assert f'"{name}"' in (ROOT / "marketplace" / "plugins.json").read_text("utf-8")


def write_plugins(checkout, *options):
    command = [sys.executable, checkout / "scripts" / "write-plugins", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_plugins_are_current():
    done = write_plugins(ROOT, "--check")
    assert done.returncode == 0, done.stderr
    manifests = [*ROOT.glob("plugins/**/plugin.json")]
    assert {json.loads(path.read_text("utf-8"))["version"] for path in manifests} == {__version__}


def test_drift_is_found_and_mended(tmp_path):
    for folder in ("ainbox", "agents", "skills", "marketplace", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    assert write_plugins(tmp_path).returncode == 0
    with (tmp_path / "skills" / "motions" / "SKILL.md").open("a") as skill:
        skill.write("More.\n")
    (tmp_path / "plugins" / "claude" / "elections" / "left-over.md").touch()
    stale = write_plugins(tmp_path, "--check")
    assert stale.returncode == 1
    assert "plugins/copilot/ainbox/skills/motions/SKILL.md" in stale.stderr
    assert "left-over.md" in stale.stderr
    write_plugins(tmp_path)
    assert write_plugins(tmp_path, "--check").returncode == 0
