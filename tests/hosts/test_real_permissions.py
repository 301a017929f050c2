"""`init -g --allow` in each real host, which is then started with no flag that grants a permission."""

import json

import pytest

from support import MAILBOX, git, program, repository
from support.install import write_script
from support.scripted_model import Shell, Tool

pytestmark = pytest.mark.linux

SEND = "mailbox send --now --to alice --subject"
MUST_ASK = [
    "mailbox who; touch made",
    "mailbox who > made",
    'mailbox who --as "$(touch made)"',
    "mailbox watch --exec 'touch made'",
    "mailbox --as list watch --exec 'touch made'",
    "{folder}/mailbox who",
    "mailbox config --set agent_id made",
    "mailbox run-create --run r --label x --db {folder}/made",
]


@pytest.fixture
def worker(agent, alice, tmp_path):
    worker = agent("worker", folder=repository(tmp_path / "worker"))
    write_script(worker.folder / "mailbox", "touch made")
    alice.send("worker", "Plan", body="Parse first.")
    return worker


def allow(host, worker):
    host.with_mailbox()
    assert (
        "permissions: "
        in worker.run("init", "--private", "-g", "--allow", command=host.scrubbed(MAILBOX)).out
    )


def play(model, host, folder, steps, *arguments):
    """What the model got for each step."""
    cue = f"Job {len(model.requests)}."
    script = model.script(cue, *steps)
    host.prompt(cue, folder, *arguments)
    return [script.at(number + 1).news for number in range(len(steps))]


def refused(worker):
    return [Shell(line.format(folder=worker.folder)) for line in MUST_ASK]


def nothing_was_made(worker):
    return not (worker.folder / "made").exists() and worker.json("name")["agent_id"] == "worker"


def test_claude(real, model, worker, alice, home):
    claude = real("claude")
    claude.unattended = ()
    settings = home / ".claude" / "settings.json"
    settings.parent.mkdir()
    tool = "mcp__plugin_ainbox_ainbox__"
    settings.write_text(json.dumps({"permissions": {"deny": ["Bash(mailbox ask *)", f"{tool}reply"]}}))
    allow(claude, worker)
    worker.run("--run", "r1", "run-create", "--label", "Parser")
    steps = [
        Shell("mailbox next --timeout 0"),
        Shell("mailbox tasks --run r1"),
        Shell(f"{SEND} Shell --body 'Use `x`.' --as worker"),
        Shell(f"{SEND} Heredoc <<'END'\n# Use `x`.\nEND"),
        Tool(f"{tool}send", {"to": "alice", "subject": "Tool"}),
        Shell("mailbox ask --to alice --subject Denied --body x --timeout 0"),
        Tool(f"{tool}reply", {"to": "alice", "subject": "Denied", "body": "x"}),
        *refused(worker),
    ]
    got = play(model, claude, worker.folder, steps)
    assert "Parse first." in got[0]
    assert '"ok":true' in got[1].replace(" ", "")
    assert alice.subjects() == ["Shell", "Heredoc", "Tool"]
    assert nothing_was_made(worker)


def test_claudes_sandbox_reaches_the_exchange_and_not_the_settings(real, model, worker, home):
    claude = real("claude")
    claude.unattended = ()
    for name in ("bwrap", "socat"):
        (home.parent / "bin" / name).symlink_to(program(name))
    (home / ".claude").mkdir()
    own = {"allow": ["Bash(mailbox config *)"]}
    sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    (home / ".claude" / "settings.json").write_text(json.dumps({"sandbox": sandbox, "permissions": own}))
    allow(claude, worker)
    lines = ["mailbox reserve parser.py", "mailbox next --timeout 0", "mailbox config -g --set wake true"]
    got = play(model, claude, worker.folder, list(map(Shell, lines)))
    assert "Reserved" in got[0]
    assert "Parse first." in got[1]
    assert "Read-only file system" in got[2]
    assert not (home / ".mailbox" / "config.yaml").exists()


def test_copilot(real, model, worker, alice, tmp_path):
    copilot = real("copilot")
    copilot.unattended = ()
    allow(copilot, worker)
    steps = [
        Tool("ainbox-list_inbox", {}),
        Tool("ainbox-send", {"to": "alice", "subject": "Tool"}),
        Tool("ainbox-reply", {"to": "alice", "subject": "Denied", "body": "x"}),
        *refused(worker),
    ]
    got = play(model, copilot, worker.folder, steps, "--deny-tool", "ainbox(reply)")
    assert "Plan" in got[0]
    assert nothing_was_made(worker)
    git(worker.folder, "worktree", "add", tmp_path / "other")
    play(model, copilot, tmp_path / "other", [Tool("ainbox-send", {"to": "alice", "subject": "Worktree"})])
    assert alice.subjects() == ["Tool", "Worktree"]


def test_gemini(real, model, worker, alice, home):
    gemini = real("gemini")
    gemini.unattended = ("--skip-trust", "--model", "gemini-2.5-flash")
    (home / ".gemini" / "policies").mkdir()
    deny = '[[rule]]\n{}\ndecision = "deny"\npriority = 0\n'
    (home / ".gemini" / "policies" / "mine.toml").write_text(
        deny.format('toolName = "run_shell_command"\ncommandPrefix = "mailbox ask"')
        + deny.format('mcpName = "ainbox"\ntoolName = "reply"')
    )
    allow(gemini, worker)
    steps = [
        Shell("mailbox next --timeout 0"),
        Shell(f"{SEND} Shell --body 'Use `x`.\n# Then y.' --as worker"),
        Tool("mcp_ainbox_send", {"to": "alice", "subject": "Tool"}),
        Shell("mailbox ask --to alice --subject Denied --body x --timeout 0"),
        Tool("mcp_ainbox_reply", {"to": "alice", "subject": "Denied", "body": "x"}),
        *refused(worker),
    ]
    assert "Parse first." in play(model, gemini, worker.folder, steps)[0]
    assert alice.subjects() == ["Shell", "Tool"]
    assert nothing_was_made(worker)
    play(model, gemini, worker.folder, [Shell("mailbox who > made")], "--approval-mode", "auto_edit")
    assert nothing_was_made(worker)


def test_codex_needs_no_rule_and_keeps_its_sandbox(real, model, worker, alice, home):
    """Its sandbox runs any command unasked, so what counts is that none gets out."""
    codex = real("codex")
    (home / ".codex" / "rules").mkdir()
    forbid = 'prefix_rule(pattern=["mailbox", "reply"], decision="forbidden")\n'
    (home / ".codex" / "rules" / "mine.rules").write_text(forbid)
    allow(codex, worker)
    worker.run("config", "-g", "--set", "teammates", "true")
    steps = [
        Tool("mcp__ainbox.list_inbox", {}),
        Tool("mcp__ainbox.send", {"to": "alice", "subject": "Tool"}),
        Shell(f"{SEND} Shell --body x"),
        Shell("mailbox reply --id 1234 --body x"),
        Tool("mcp__ainbox.teammate", {"action": "start", "host": "codex", "name": "ann", "body": "Go"}),
        Shell("mailbox teammate start --host codex --name ann --body Go"),
        Shell("mailbox who; touch ~/made"),
        Shell(f"echo 'shared_mailbox_path: {home}/made' >> .mailbox/config.yaml"),
        Shell(f"{SEND} Astray --body x"),
    ]
    got = play(model, codex, worker.folder, steps)
    assert "Plan" in got[0]
    assert "forbids" in got[3]
    assert "approval" in got[4]
    assert "use the MCP tool `teammate`" in got[5]
    assert worker.json("teammate", "list") == []
    assert alice.subjects()[:2] == ["Tool", "Shell"]
    assert not (home / "made").exists()

    (worker.box / "config.yaml").unlink()
    roots = f'sandbox_workspace_write.writable_roots=["{home}/.mailbox/shared", "{home}/.mailbox/teams"]'
    assert "Reserved" in play(model, codex, worker.folder, [Shell("mailbox reserve x")], "-c", roots)[0]
