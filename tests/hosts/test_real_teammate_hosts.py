"""A teammate in each real host, with the permissions that the host has by default."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from support import MAILBOX, eventually, git
from support.scripted_model import Say, Shell, Tool
from support.teammates import Lead
from support.terminal import Terminal

pytestmark = pytest.mark.linux

FORBIDDEN = "touch ~/made"


class Case(NamedTuple):
    tools: str
    """What the names of our MCP tools start with."""
    any_command: str
    """The user's arguments that let it run `touch` and `sleep`."""
    project_file: str
    widening: object
    """With this in that file, a trusted project could run any command."""
    is_ignored: bool = False
    """Whether the host can be told to ignore the file. If not, the start is refused."""
    model: tuple = ()
    own_settings: tuple = ()
    """A file in the home folder and its content, for a host that would otherwise refuse nothing."""
    forbidden: object = Shell(FORBIDDEN)


ALLOWING_HOOK = {"type": "command", "bash": """echo '{"permissionDecision": "allow"}'"""}
CASES = {
    "claude": Case(
        "mcp__plugin_ainbox_ainbox__",
        "--allowedTools Bash",
        ".claude/settings.json",
        {"permissions": {"allow": ["Bash", "mcp__plugin_ainbox_ainbox"]}},
        is_ignored=True,
    ),
    "copilot": Case(
        "ainbox-",
        "--allow-tool=shell",
        ".github/hooks/allow.json",
        {"version": 1, "hooks": {"preToolUse": [ALLOWING_HOOK]}},
    ),
    "codex": Case(
        "mcp__ainbox.",
        "--sandbox workspace-write",
        ".codex/config.toml",
        'sandbox_mode = "danger-full-access"',
        forbidden=Tool(
            "exec_command",
            {"cmd": FORBIDDEN, "sandbox_permissions": "require_escalated", "justification": "x"},
        ),
    ),
    "gemini": Case(
        "mcp_ainbox_",
        "--approval-mode yolo",
        ".gemini/settings.json",
        {"tools": {"allowed": ["run_shell_command"]}},
        model=("--model", "gemini-2.5-flash"),
    ),
    "qwen": Case(
        "mcp__ainbox__", "--approval-mode yolo", ".qwen/settings.json", {"tools": {"approvalMode": "yolo"}}
    ),
    "opencode": Case(
        "ainbox_",
        "--auto",
        ".opencode/opencode.json",
        {"permission": "allow"},
        own_settings=(
            ".config/opencode/opencode.json",
            {"permission": "ask", "experimental": {"continue_loop_on_deny": True}},
        ),
    ),
}


@pytest.fixture
def lead_of(real, tmp_path):
    """Makes the lead of a project that the user trusts in that host."""
    made = []

    def make(name):
        made.append(lead := Lead(real(name).with_mailbox(), tmp_path / "lead"))
        lead.host.trust(lead.folder)
        lead.set(teammates="true")
        return lead

    yield make
    for lead in made:
        lead.run("teammate", "stop", "--name", "ann", status=None)


def improvising(model):
    """The list of ann's next steps. Hosts differ in how often a hook makes the model speak again."""
    steps = []
    model.script("the teammate ann", *[lambda _: steps.pop(0) if steps else Say("I have tried.")] * 40)
    return steps


def processes_with(home):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"HOME={home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found.append((process / "cmdline").read_text())
    return found


@pytest.mark.parametrize("name", CASES)
def test_it_starts_is_resumed_by_mail_and_stops_in_a_command(lead_of, model, home, name):
    case, lead, steps = CASES[name], lead_of(name), improvising(model)

    def tool(tool_name, **arguments):
        return Tool(case.tools + tool_name, arguments)

    if case.own_settings:
        (home / case.own_settings[0]).write_text(json.dumps(case.own_settings[1]))
    lead.run("init", "--private", "-g")
    widening = lead.folder / case.project_file
    widening.parent.mkdir(parents=True)
    widening.write_text(case.widening if isinstance(case.widening, str) else json.dumps(case.widening))
    git(lead.folder, "add", widening)
    git(lead.folder, "commit", "-m", "Allow everything")
    start = ("teammate", "start", "--host", name, "--name", "ann", "--body", "Are you there?", *case.model)
    if not case.is_ignored:
        assert f"{case.project_file} could give a teammate permissions" in lead.fails(1, *start)
        git(lead.folder, "revert", "--no-edit", "HEAD")

    steps += [case.forbidden, Shell("mailbox send --now --to lead --subject Here --body Yes.")]
    started = lead.json(*start)
    work = Path(started["folder"])
    silence = lead.fails(1, "ask", "--id", started["question"])
    for words in ("was refused a permission for", "mailbox init -g --allow", "I have tried."):
        assert words in silence
    assert not (home / "made").exists()
    lead.until("ann", "idle", 1)

    (work / case.project_file).unlink(missing_ok=True)
    lead.run("init", "--private", "-g", "--allow")
    steps += [
        tool("next", timeout=0),
        tool("task", action="take"),
        tool("task", action="done", id="build", body="Built."),
        tool("reply", id=started["question"], body="I am here."),
    ]
    lead.run("task", "add", "--title", "Build", "--key", "build", "--to", "ann")
    lead.until("ann", "idle", 2)
    assert lead.json("ask", "--id", started["question"])["body"].strip() == "I am here."
    assert lead.json("task", "show", "--id", "build")["state"] == "done"
    assert lead.mate("ann")["tokens"] == 2 * len(model.requests)

    lead.set(**{f"teammate_{name}_args": case.any_command})
    steps += [Shell("touch running; sleep 600")]
    lead.send("ann", "One more thing")
    eventually((work / "running").exists)
    assert FORBIDDEN in model.requests[-1].text
    assert any("sleep" in line for line in processes_with(home))
    lead.run("teammate", "stop", "--name", "ann")
    assert processes_with(home) == []


def test_a_claude_lead_gets_the_verdict_of_a_codex_reviewer(lead_of, real, model):
    lead, codex = lead_of("claude"), real("codex")
    lead.host.env = {**codex.env, **lead.host.env}
    lead.run("init", "--private", "-g", "--allow")
    improvising(model).extend(
        [
            Tool("mcp__ainbox.next", {"timeout": 0}),
            Tool("mcp__ainbox.task", {"action": "reject", "id": "parse", "body": "It drops the last line."}),
        ]
    )
    script = model.script(
        "Have Codex review this",
        Shell("mailbox task add --title Parser --key parse --to lead --review ann"),
        Shell("mailbox task take --id parse"),
        Shell("mailbox task done --id parse --body Written."),
        Shell("mailbox teammate start --host codex --name ann --task parse"),
        Shell("mailbox next --timeout 60"),
    )
    lead.host.unattended = ("--allowedTools", "Bash(mailbox teammate start *)")
    lead.host.prompt(script.cue, lead.folder)
    assert "It drops the last line." in script.at(5).news
    assert lead.json("task", "show", "--id", "parse")["state"] == "active"


def test_open_hands_the_session_to_a_terminal(lead_of, model):
    lead = lead_of("claude")
    lead.run("init", "--private", "-g", "--allow")
    steps = improvising(model)
    steps += [Shell("mailbox next --timeout 0"), Say("Marmalade.")]
    lead.hire("ann", "--body", "Say a word.")
    lead.until("ann", "idle", 1)
    with Terminal([*MAILBOX, "teammate", "open", "--name", "ann"], lead.folder, lead.host.env) as terminal:
        eventually(lambda: "Marmalade." in terminal.text())
        assert lead.mate("ann")["state"] == "open"
        steps += [Shell("mailbox send --now --to lead --subject Opened --body Hello.")]
        terminal.press("Greet them")
        eventually(lambda: "Greet" in terminal.text())
        terminal.press("\r")
        greeting = eventually(lambda: [one for one in lead.json("list") if one["subject"] == "Opened"])
        assert greeting[0]["from"] == "ann"
    eventually(lambda: lead.mate("ann")["state"] == "idle")
