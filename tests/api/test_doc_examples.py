"""The examples of the manual work as printed. Those that need a host or a server are with its tests."""

import os
import re
import sys
from pathlib import Path

import pytest

from support import ROOT, git, program, repository

pytestmark = pytest.mark.posix

# A line may say how it ends, as in `# exit 4`. `ID` and the sample ids stand for mail that the reader has.
PAGES = {
    "mail": (
        "echo +x > change.diff; printf -- '---\\nto: reviewer\\nsubject: Plan\\n---\\nSteps' > plan.md",
        "mailbox --as reviewer list; mailbox --as dave list; mailbox list; cd ../bob; mailbox list",
        ["Patch", "Deploy?", "Plan", "Tests", "No messages", "Freeze", "Re: Hello", "Parser"],
    ),
    "settings": ("", "mailbox config", ["Set auto_sync to true", "Unset auto_sync", "User: dana"]),
    "search": (
        "mailbox --as builder send --now --to app --subject Deployed --body 'parser timeout connection reset'"
        "; mailbox archive --all",
        "",
        ["archive  builder -> app: Deployed"],
    ),
    "ballots": ("", "", ["Gate shut", "Gate passed"]),
    "security": ("", "", ["verified,encrypted  from alice: Token", "s3cret"]),
}
SENDER_OF_SAMPLE = {"ID": "bob", "3f9c": "carol", "77b0": "dave"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def shell():
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    return lambda one, script: (
        one.run(script, command=[program("bash"), "-euo", "pipefail", "-c"], env=path).out
    )


@pytest.mark.parametrize("page", PAGES)
def test_shell_examples(page, agent, shell, sandbox):
    before, after, expected = PAGES[page]
    reader = agent("app")
    script = "\n".join(blocks(ROOT / "docs" / f"{page}.md", "sh"))
    if "@project" in script:
        git(repository(reader.folder), "worktree", "add", "--detach", sandbox.workspace("bob"))
    for sample, sender in SENDER_OF_SAMPLE.items():
        if f"--id {sample}" in script or f"--from {sender}" in script:
            sent = agent(sender).send("app")
            script = script.replace(f"--id {sample}", f"--id {sent}")
    if "| age " in script:
        program("age")
    script = re.sub(
        r"^(.*?) +# exit ([1-9]).*$", r"status=0; \1 || status=$?; [ $status = \2 ]", script, flags=re.M
    )
    printed = shell(reader, "\n".join([before, script, after]))
    assert [text for text in expected if text not in printed] == [], printed
    assert "No matches" not in printed


def test_the_python_example_prints_what_it_says_and_leaves_real_mail_alone(alice, agent):
    (code,) = blocks(ROOT / "docs" / "api.md", "python")
    reviewer = agent("reviewer")
    reviewer.run("sync")
    sent = alice.send("reviewer")
    before = set(alice.box.parent.rglob("*"))
    result = alice.run(code, command=[sys.executable, "-c"])
    assert (result.out.splitlines(), result.err) == (re.findall(r"print\(.*  # (.*)", code), "")
    assert set(alice.box.parent.rglob("*")) == before
    assert [message.id for message in reviewer.api().list()] == [sent]
    assert {known.name for known in reviewer.api().who()} == {"alice", "reviewer"}
