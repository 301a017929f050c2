"""The real Codex in its sandbox, with only the model scripted."""

import json
import os
import re

import pytest

from ainbox._hosts.adapters.codex import Codex, hooks_of

from support import MAILBOX, ROOT, repository
from support.hooks import LONG, HostSession
from support.scripted_model import Say, Shell, Subagent, Tool, announced_command, once
from support.team import states

pytestmark = pytest.mark.linux

CORE = "ainbox@ainbox-marketplace"


def mcp(tool, **arguments):
    return Tool(f"mcp__ainbox.{tool}", arguments)


def test_in_the_sandbox_it_sends_asks_votes_and_leads_a_run(real, model, alice, bob, home):
    codex = real("codex").with_mailbox()
    codex.install(ROOT)
    poll = alice.json("create-poll", "--question", "Which?", "--option", "a,b")["id"]
    delivered = []
    other = HostSession(bob, env={"CLAUDE_PID": os.getpid()})

    def beside_another_session(request):
        other("start")
        other.shell("name", "taken")
        return Shell("mailbox name taken")

    def once_the_hook_has_pushed(request):
        delivered.extend(alice.subjects())
        alice.send("worker", "Mid-turn", body=LONG)
        return Shell("mailbox ask --to alice --subject Refused --body No")

    def asking(request):
        answering = "m = Mailbox(); m.reply(m.wait(timeout=200, correlation_id='q').id, 'Port 4821.')"
        alice.start(command=[MAILBOX[0], "-c", f"from ainbox import Mailbox; {answering}"])
        return mcp("ask", to="alice", subject="Port?", correlation_id="q", timeout=200)

    def waiting_for_the_subagent(request):
        subagent = re.search('"agent_id":"(.*?)"', request.news)[1]
        return Tool("multi_agent_v1.wait_agent", {"targets": [subagent], "timeout_ms": 200_000})

    main = model.script(
        "First job",
        Shell(
            "touch ~/out; mailbox init && mailbox name worker && "
            "mailbox send --now --to alice --subject Queued --body Hi"
        ),
        once_the_hook_has_pushed,
        announced_command,
        asking,
        mcp("vote", kind="poll", id=poll, choice="b"),
        mcp("run", args=["--run", "r1", "run-create", "--label", "Parser"]),
        beside_another_session,
        Subagent("Second job"),
        waiting_for_the_subagent,
        once(lambda: alice.send("worker", "At the end"), Say("Finished.")),
    )
    child = model.script(
        "Second job", once(lambda: alice.send("scout", "For the scout"), mcp("who", **{"as": "scout"}))
    )
    codex.prompt("First job", bob.folder)

    assert not (home / "out").exists()
    assert "AGENTS.md got no guide" in main.at(1).news
    assert "Mail stays queued" in main.at(1).news
    assert delivered == ["Queued"]
    assert "use the MCP tool `ask`" in main.at(2).news
    assert "mail from alice: Mid-turn" in main.at(3).news
    assert "Port 4821." in main.at(4).news
    assert alice.json("show-poll", "--id", poll)["votes"]["voters"] == ["worker"]
    assert '"agent_id":"worker"' in main.at(6).news
    assert "Another session in this folder goes by 'taken'" in main.at(7).news
    assert 'the mailbox name "worker" is your parent\'s' in child.at(0).text
    assert '"For the scout"' in child.at(1).news
    assert "1 still unhandled" in main.at(10).news
    assert states(alice)["worker"] == "gone"


def test_init_g_leaves_trust_to_the_user_and_uninstall_takes_it_back(
    real, model, agent, alice, home, tmp_path, monkeypatch
):
    codex = real("codex").with_mailbox()
    config, instructions = home / ".codex" / "config.toml", home / ".codex" / "AGENTS.md"
    settings = config.read_text()
    instructions.write_text("My own rules.\n")
    coder = agent("coder", folder=repository(tmp_path / "coder"))
    inside = {"command": codex.scrubbed(MAILBOX)}

    def finding():
        return next(one for one in coder.json("doctor", **inside)["findings"] if one["check"] == "Codex CLI")

    assert (
        "Codex CLI: marketplace added; ainbox installed, agent-poll installed, elections installed. "
        "Codex runs no hooks until you trust them."
    ) in coder.run("init", "-g", **inside).out
    added = config.read_text().removeprefix(settings)
    assert set(re.findall(r"(?m)^\[(\w+)", added)) == {"marketplaces", "plugins"}
    assert "hooks are not trusted" in finding()["message"]

    untrusted = model.script("First job", mcp("send", to="alice", subject="Without hooks"))
    codex.run("exec", "--sandbox", "read-only", "First job", cwd=coder.folder)
    opening = untrusted.at(0).text
    assert re.search(r"(?s)The `mailbox` command carries mail.*prefer the tools.*My own rules\.", opening)
    assert all(skill.name in opening for skill in (ROOT / "skills").iterdir())
    assert "your mailbox name" not in opening
    assert alice.subjects() == ["Without hooks"]

    # What Codex saves when the user accepts.
    for name, value in codex.env.items():
        monkeypatch.setenv(name, value)
    with config.open("a") as saved:
        for hook in hooks_of(Codex(), codex.program, CORE):
            of_hook, of_plugin = hook["currentHash"].split("/")
            saved.write(f'[hooks.state."{hook["key"]}"]\n')
            saved.write(f'trusted_hash = "{of_hook}"\ntrusted_content_hash = "{of_plugin}"\n')
    config.write_text(re.sub(r"(elections@[^\n]*\nenabled = )true", r"\1false", config.read_text()))
    assert "agent-poll updated, elections left (disabled)" in coder.run("init", "-g", **inside).out
    assert finding()["status"] == "ok"

    # Its current models call every tool from a script.
    def patch(file):
        text = json.dumps(f"*** Begin Patch\n*** Add File: {file}\n+Mine.\n*** End Patch\n")
        return Tool("exec", f"await tools.apply_patch({text})")

    agent("holder", folder=coder.folder).run("reserve", "*.py")
    trusted = model.script(
        "Second job",
        patch("parser.py"),
        once(lambda: alice.send("coder", "Mid-turn", body=LONG), patch("notes.md")),
    )
    codex.run("exec", "--model", "gpt-6.1-sol", "Second job", cwd=coder.folder)
    assert 'your mailbox name is "coder"' in trusted.at(0).text
    assert 'holder holds "*.py"' in trusted.at(1).news
    assert '"Mid-turn"' in trusted.at(2).news
    assert [(coder.folder / file).exists() for file in ("parser.py", "notes.md")] == [False, True]

    coder.run("uninstall", **inside)
    assert not re.search(r"(?m)^\[(marketplaces|plugins)\.", config.read_text())
    assert instructions.read_text() == "My own rules.\n"
