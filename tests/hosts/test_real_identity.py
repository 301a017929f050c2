"""Worktrees, resumed sessions and passers-by in the real hosts, with only the model scripted."""

import os
import re

import pytest

from support import ROOT, git, repository
from support.hooks import LONG, HostSession
from support.scripted_model import Say, Shell, Tool, announced_command, once

pytestmark = pytest.mark.linux


@pytest.fixture
def app(agent):
    main = agent("app")
    repository(main.folder)
    main.run("init", "--private")
    return main


@pytest.fixture
def installed(real):
    def make(name):
        host = real(name).with_mailbox()
        host.install(ROOT)
        return host

    return make


def told_name(script):
    return re.search('your mailbox name is "(.*?)"', script.at(0).text)[1]


def senders(one):
    return {mail.subject: mail.sender for mail in one.api().list()}


def test_claude_enters_a_worktree_starts_in_one_and_is_continued(installed, model, app, alice):
    claude = installed("claude")
    claude.unattended = ("--allowedTools", "Bash,Write,EnterWorktree,ExitWorktree,mcp__plugin_ainbox_ainbox")

    def by_mcp(subject):
        return Tool("mcp__plugin_ainbox_ainbox__send", {"to": "alice", "subject": subject, "body": "."})

    parser = app.folder / ".claude" / "worktrees" / "visit" / "parser.py"
    travelling = model.script(
        "Travel",
        Shell("mailbox reserve parser.py"),
        once(lambda: alice.send("app", "On the way", body=LONG), Tool("EnterWorktree", {"name": "visit"})),
        announced_command,
        Tool("Write", {"file_path": str(parser), "content": "pass\n"}),
        Shell("pwd; mailbox send --to alice --subject Inside --body ."),
        by_mcp("Inside, by MCP"),
        Tool("ExitWorktree", {"action": "keep"}),
        Shell("pwd; mailbox send --to alice --subject Back --body .; mailbox name reviewer"),
        Say("Done."),
        by_mcp("Continued"),
    )
    claude.prompt("Travel", app.folder)
    claude.prompt("Go on", app.folder, "--continue")
    starting = model.script(
        "Start there",
        once(lambda: alice.send("feature", "Welcome", body=LONG), by_mcp("Started")),
        announced_command,
    )
    claude.prompt("Start there", app.folder, "--worktree", "feature")

    assert "mail from alice: On the way" in travelling.at(3).news
    assert parser.exists()
    assert str(parser.parent) in travelling.at(5).news
    assert str(parser.parent) not in travelling.at(8).news
    assert told_name(starting) == "feature"
    assert "mail from alice: Welcome" in starting.at(2).news
    assert senders(alice) == {
        **dict.fromkeys(("Inside", "Inside, by MCP", "Back"), "app"),
        "Continued": "reviewer",
        "Started": "feature",
    }


def test_codex_worktrees_are_agents_beside_the_main_one(installed, model, app, alice):
    codex = installed("codex")
    assert '"app"' in HostSession(app, "codex")("start")
    alice.send("app", "For the main one")
    scripts = []
    for job in ("First job", "Second job"):

        def with_mail(request, job=job):
            alice.send(re.search('your mailbox name is "(.*?)"', request.text)[1], job, body=LONG)
            return Tool("mcp__ainbox.send", {"to": "alice", "subject": job, "body": "."})

        scripts.append(model.script(job, with_mail, announced_command))
        codex.prompt(job, app.folder, "--worktree")
        assert f"mail from alice: {job}" in scripts[-1].at(2).news

    assert len(re.findall(r"/app ", git(app.folder, "worktree", "list"))) == 3
    assert senders(alice) == {script.cue: told_name(script) for script in scripts}
    assert len({"app", *map(told_name, scripts)}) == 3
    assert app.subjects() == ["For the main one"]


@pytest.mark.parametrize("name", ["claude", "copilot", "codex", "gemini"])
def test_a_headless_call_beside_an_open_session_gives_its_own_answer(installed, model, app, alice, name):
    host = installed(name)
    HostSession(app, env={"CLAUDE_PID": os.getpid()})("start")
    alice.send("app", "Unread")
    script = model.script("Write a commit message", Say("Mend the parser"))
    assert host.prompt("Write a commit message", app.folder).out.strip() == "Mend the parser"
    assert [request.step for request in script.requests] == [0]
    assert "your mailbox name" not in script.at(0).text
    assert len(list(host.home.glob(".mailbox/state/sessions/*.json"))) == 2, "its hooks must have run"
