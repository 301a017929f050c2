"""`init -g`, `doctor` and `uninstall` in trouble. test_real_hosts.py has the plain case."""

import codecs
import os
import shlex
import sys
import sysconfig

import pytest

from support import MAILBOX, ROOT, read_only
from support.hooks import HostSession
from support.install import write_script


@pytest.fixture(autouse=True)
def no_host_on_path(monkeypatch, tmp_path, request):
    if "real" not in request.fixturenames:
        monkeypatch.setenv("PATH", str(tmp_path))


def report(one, *options, **more):
    lines = one.run("init", "-g", *options, **more).out.partition("Global agent integration:\n")[2]
    return dict(line.split(": ", 1) for line in lines.splitlines())


def warnings(one, check, **options):
    findings = one.json("doctor", status=None, **options)["findings"]
    return " ".join(
        f"{f['message']} {f['remedy']}" for f in findings if f["check"] == check and f["status"] != "ok"
    )


def test_without_a_host_it_writes_the_users_files_once(alice, home):
    for _ in range(2):
        lines = report(alice)
    assert lines["Claude Code"].startswith("not found. If you use it, set MAILBOX_CLAUDE_BIN")
    for file in (".claude/CLAUDE.md", ".agents/AGENTS.md"):
        assert (home / file).read_text() == "@MAILBOX.md\n"
        assert (home / file).with_name("MAILBOX.md").read_text().startswith("# Mailbox")
    assert not (home / ".copilot").exists()
    assert (alice.folder / "CLAUDE.md").read_text().startswith("@.claude/MAILBOX.md\n")


def test_in_the_home_folder_it_adds_no_agent_to_the_team(alice, home):
    report(alice, cwd=home)
    assert [agent.name for agent in alice.api().who()] == ["alice"]


@pytest.mark.parametrize(
    "own",
    [
        b"Mine, with no final newline",
        b"Caf\xe9\r\nin Latin-1\r\n",
        codecs.BOM_UTF8 + b"Mine\n",
        codecs.BOM_UTF8,
        codecs.BOM_UTF16_LE + "Mine\r\n".encode("utf-16-le"),
        codecs.BOM_UTF16_BE + "Mine\n".encode("utf-16-be") + b"\0",
    ],
)
def test_uninstall_gives_the_users_own_bytes_back(alice, home, own):
    paths = [home / "elsewhere" / name for name in (".gemini/GEMINI.md", "AGENTS.md", "CLAUDE.md")]
    paths[0].parent.mkdir(parents=True)
    for path in paths:
        path.write_bytes(own)
    moved = {"env": dict.fromkeys(("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"), "~/elsewhere")}
    report(alice, **moved)
    assert all(len(path.read_bytes()) > len(own) for path in paths)
    assert not (home / ".claude").exists()
    alice.run("uninstall", **moved)
    assert [path.read_bytes() for path in paths] == [own] * 3
    assert sorted((home / "elsewhere").rglob("*.md")) == paths


def test_codex_gets_the_guide_once_in_the_file_that_it_reads_and_an_edited_one_stays(alice, home):
    usual, override = home / ".codex" / "AGENTS.md", home / ".codex" / "AGENTS.override.md"
    usual.parent.mkdir()
    for _ in range(2):
        report(alice)
    assert usual.read_text().count("# Mailbox") == 1
    override.write_text("Mine\n")
    report(alice)
    edited = override.read_text().replace("# Mailbox", "# My mailbox")
    override.write_text(edited)
    report(alice)
    alice.run("uninstall")
    assert not usual.exists()
    assert override.read_text() == edited != "Mine\n"


@pytest.mark.posix
def test_uninstall_keeps_links_and_an_edited_guide(alice, home):
    for folder in (".claude", ".agents", ".copilot"):
        (home / folder).mkdir()
    (home / ".agents" / "AGENTS.md").write_text("Mine\n")
    (home / ".claude" / "CLAUDE.md").symlink_to(home / ".agents" / "AGENTS.md")
    report(alice)
    (home / ".copilot" / "MAILBOX.md").write_text("My own guide\n")
    alice.run("uninstall")
    assert (home / ".claude" / "CLAUDE.md").is_symlink()
    assert (home / ".claude" / "CLAUDE.md").read_text() == "Mine\n"
    assert (home / ".copilot" / "copilot-instructions.md").read_text() == "@MAILBOX.md\n"
    assert (home / ".copilot" / "MAILBOX.md").exists()


@pytest.mark.posix
def test_instruction_files_that_are_links_to_one_get_every_edit(alice, home):
    shared = home / "rules.md"
    own = "Mine\n" * 200_000  # Long, so that edits side by side would overlap.
    shared.write_text(own)
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", ".agents/AGENTS.md"):
        (home / name).parent.mkdir()
        (home / name).symlink_to(shared)
    report(alice)
    assert [shared.read_text().count(edit) for edit in ("@MAILBOX.md\n", "# Mailbox\n")] == [1, 1]
    alice.run("uninstall")
    assert shared.read_text() == own


@pytest.mark.linux
def test_read_only_instruction_files_cost_no_plugin_and_the_user_is_told_what_to_add(real, alice, home):
    claude, store = real("claude"), home / "store"
    store.mkdir()
    (store / "rules.md").write_text("Mine\n")
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".agents/AGENTS.md"):
        (home / name).parent.mkdir()
        (home / name).symlink_to(store / "rules.md")
    with read_only(store) as bound:
        lines = report(alice, command=claude.scrubbed(MAILBOX), **bound)
    assert lines["Claude Code"].startswith("marketplace added; ainbox installed")
    assert all("MAILBOX.md`" in lines[title] for title in ("Claude Code", "Other agents"))
    assert f"copy the text of {home / '.agents' / 'MAILBOX.md'}" in lines["Codex CLI"]


@pytest.mark.posix
def test_a_dry_run_changes_nothing(real, alice, home):
    claude = real("claude")
    alice.run("plugins", command=claude.scrubbed(MAILBOX))
    before = {*home.rglob("*")}
    lines = report(alice, "--dry-run", command=claude.scrubbed(MAILBOX))
    assert lines["Claude Code"].startswith("would add the marketplace; would install or update ainbox")
    assert {path for path in home.rglob("*") if ".cache" not in path.parts} <= before
    assert list(alice.folder.iterdir()) == []


@pytest.mark.linux
def test_a_read_only_host_is_named_and_the_other_is_set_up(real, alice, home):
    claude, copilot = real("claude"), real("copilot")
    write_script(home / ".local" / "bin" / "claude", f'exec {shlex.quote(claude.program)} "$@"')
    claude.env |= {**copilot.env, "MAILBOX_CLAUDE_BIN": ""}
    (home / ".copilot").mkdir()
    with read_only(home / ".copilot") as bound:
        lines = report(alice, command=claude.scrubbed(MAILBOX), status=1, **bound)
    assert lines["GitHub Copilot CLI"].startswith(f"failed; {home / '.copilot'}: Permission denied")
    assert lines["Claude Code"].startswith("marketplace added;")
    assert claude.plugins() == ["agent-poll", "ainbox", "elections"]

    claude.run("plugin", "disable", "ainbox@ainbox-marketplace")
    assert "claude plugin enable ainbox@" in warnings(alice, "Claude Code", command=claude.scrubbed(MAILBOX))
    assert "ainbox updated (disabled)" in report(alice, command=claude.scrubbed(MAILBOX))["Claude Code"]


@pytest.mark.posix
@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (None, "MAILBOX_CLAUDE_BIN is"),
        ("echo 'unknown command: plugin' >&2; exit 1", "exited 1: unknown command: plugin"),
        ("echo Welcome", "gave no JSON array"),
        ("echo '[]'", "ainbox, agent-poll, elections did not install"),
    ],
)
def test_a_host_that_fails_is_one_line(alice, tmp_path, program, cause):
    if program:
        write_script(tmp_path / "host", program)
    line = report(alice, status=1, env={"MAILBOX_CLAUDE_BIN": tmp_path / "host"})["Claude Code"]
    assert line.startswith("failed; ")
    assert cause in line


@pytest.mark.posix
def test_outside_a_virtual_environment_hooks_run_no_code_of_the_project(alice, home):
    installed = {"env": {"PYTHONPATH": os.pathsep.join([str(ROOT), sysconfig.get_path("purelib")])}}
    report(alice, command=[sys._base_executable, "-m", "ainbox"], **installed)
    (alice.folder / "ainbox.py").write_text("raise SystemExit('planted')\n")
    shim = home / ".local" / "share" / "ainbox" / "agent-bin" / "mailbox"
    assert "alice" in alice.run("who", command=[shim], **installed).out


@pytest.mark.posix
def test_a_link_that_gemini_can_no_longer_follow_is_uninstalled(alice, home, tmp_path):
    write_script(tmp_path / "gemini", "exit 1")
    link = home / ".gemini" / "extensions" / "ainbox"
    link.mkdir(parents=True)
    (link / ".gemini-extension-install.json").write_text('{"type": "link", "source": "/gone"}')
    alice.run("uninstall")
    assert not link.exists()


def test_doctor_says_why_hooks_are_silent(bob):
    (bob.box / "inbox").mkdir(parents=True)
    assert "no command has used the mailbox" in warnings(bob, "hooks")
    bob.run("list")
    assert warnings(bob, "hooks") == ""
    (bob.box / "config.yaml").write_text("agent_id: robert\n")
    assert "before it changed" in warnings(bob, "hooks")
    bob.run("list")
    HostSession(bob).hook("NoSuchEvent")
    assert "`claude NoSuchEvent` failed" in warnings(bob, "hooks")
    bob.run("doctor", "--fix", status=None)
    assert warnings(bob, "hooks") == ""


def test_a_plugin_can_bring_a_host(alice, bob, tmp_path):
    (tmp_path / "other_host.py").write_text(
        "import ainbox\nfrom ainbox._hosts.adapters.copilot import Copilot\n"
        "class Other(Copilot):\n    name, title = 'other', 'Other CLI'\n"
        "@ainbox.hookimpl\ndef ainbox_hosts():\n    return [Other()]\n"
    )
    about = tmp_path / "other_host-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: other-host\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[ainbox]\nother = other_host\n")
    installed = {"env": {"PYTHONPATH": tmp_path}}
    assert "MAILBOX_OTHER_BIN" in report(bob, **installed)["Other CLI"]
    alice.send("bob", "Through a plugin")
    payload = HostSession(bob, "copilot").payload()
    assert "Through a plugin" in bob.run("hook", "other", "postToolUse", stdin=payload, **installed).out
