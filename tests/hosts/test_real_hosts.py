"""The real hosts, with only the model scripted. They are slow to start, so each run proves several things."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, eventually
from support.git_server import serving_checkout
from support.hooks import LONG
from support.install import PYTHON
from support.scripted_model import Say, Shell, Subagent, Tool, announced_command, once

pytestmark = pytest.mark.posix

ALL_THREE = ["agent-poll", "ainbox", "elections"]
WITHOUT_AN_INDEX = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(ROOT / "build" / "wheels")}
MCP_WHO = {"claude": "mcp__plugin_ainbox_ainbox__who", "copilot": "ainbox-who"}


@pytest.mark.usefixtures("release")  # Its build leaves the locked wheels behind.
@pytest.mark.parametrize("name", ["claude", "copilot"])
def test_from_git_a_fresh_home_bootstraps_and_mail_reaches_the_model(
    real, model, alice, bob, home, tmp_path, name
):
    host = real(name)
    host.env |= WITHOUT_AN_INDEX
    with serving_checkout(tmp_path) as url:
        host.install(url, *ALL_THREE)
    main = model.script(
        "First job",
        Shell("mailbox name worker"),
        once(lambda: alice.send("worker", "Mid-turn", body=LONG), Shell("exit 3")),
        announced_command,
        Subagent("Second job"),
        once(lambda: alice.send("worker", "At the end"), Say("Finished.")),
        Say("It can wait."),
    )
    child = model.script(
        "Second job",
        once(lambda: alice.send("scout", "For the scout", body=LONG), Shell("mailbox who --as scout")),
        announced_command,
    )
    host.prompt("First job", bob.folder, "--agent", "ainbox:orchestrator")

    assert (home / ".local" / "bin" / "mailbox").exists()
    opening = main.at(0).text
    assert "You are an orchestrator of coding agents" in opening
    assert "AInbox:" not in opening
    for skill in (ROOT / "skills").iterdir():
        text = (skill / "SKILL.md").read_text()
        start = re.search(r"description: ([^'\n]{10,40})", text)[1]  # Copilot escapes an apostrophe.
        assert (start in opening) == ("disable-model-invocation: true" not in text), skill.name
    assert "Agent ID: worker" in main.at(1).news
    assert 'mail from "alice": "Mid-turn" "Use the new API. ' in main.at(2).news
    assert "mail from alice: Mid-turn" in main.at(3).news
    assert 'the mailbox name "worker" is your parent\'s' in child.at(0).text
    assert "mail from alice: For the scout" in child.at(2).news
    assert "AInbox:" not in main.at(3).news + main.at(4).news
    assert "1 still unhandled" in main.at(5).news
    assert main.requests[-1].step == 5
    assert [entry["subject"] for entry in bob.json("--as", "worker", "list")] == ["At the end"]


def test_init_g_sets_both_up_they_talk_and_uninstall_takes_it_back(
    real, model, alice, bob, home, release, bundle
):
    claude, copilot = real("claude"), real("copilot")
    for host in (claude, copilot):
        host.run("plugin", "marketplace", "add", bundle)
    claude.env = copilot.env = env = {**claude.env, **copilot.env}
    subprocess.run([PYTHON, release / "mailbox.pyz", "--install"], env=env, check=True, capture_output=True)
    installed = {"command": claude.scrubbed([home / ".local" / "bin" / "mailbox"])}

    first = alice.run("init", "-g", **installed).out.splitlines()
    again = bob.run("init", "-g", **installed).out.splitlines()
    assert first[2] == "Global agent integration:"
    for row, title in ((3, "Claude Code"), (4, "GitHub Copilot CLI")):
        assert first[row].startswith(
            f"{title}: marketplace added; ainbox installed, agent-poll installed, el"
        )
        assert first[row].endswith(f"replaced the ainbox-marketplace from {bundle}")
        assert (
            again[row]
            == f"{title}: marketplace updated; ainbox updated, agent-poll updated, elections updated"
        )
    shutil.rmtree(bundle)
    for file in [*alice.folder.glob("*.md"), *bob.folder.glob("*.md")]:
        file.unlink()  # So that the guide can come only from the user's own instruction files.

    asking = model.script(
        "Find out",
        Shell('mailbox ask --to bob --subject "Which port?" --body "For the tests." --timeout 110'),
        Tool(MCP_WHO["claude"], {}),
    )
    answering = model.script(
        "Help out",
        Shell("mailbox wait --timeout 110 >/dev/null"),
        lambda request: Shell(
            re.findall(r"-> `(mailbox reply .*)`", request.text)[-1].replace("TEXT", "'Port 4821.'")
        ),
        Tool(MCP_WHO["copilot"], {}),
    )
    manager = ("--agent", "ainbox:project-manager")
    with ThreadPoolExecutor() as pool:
        answered = pool.submit(copilot.prompt, "Help out", bob.folder, *manager)
        eventually(lambda: answering.requests or answered.done())
        claude.prompt("Find out", alice.folder, *manager)
        answered.result()
    assert "Port 4821." in asking.at(1).news
    for script, name, last in ((asking, "alice", 2), (answering, "bob", 3)):
        assert f'your mailbox name is "{name}"' in script.at(0).text
        assert "You are a hands-on project manager" in script.at(0).text
        assert "The `mailbox` command carries mail between you and other agents." in script.at(0).text
        assert f'"you":"{name}"' in script.at(last).news

    findings = {one["check"]: one["status"] for one in alice.json("doctor", **installed)["findings"]}
    assert (findings["Claude Code"], findings["GitHub Copilot CLI"], "hooks" in findings) == (
        "ok",
        "ok",
        False,
    )
    alice.run("uninstall", **installed)
    assert claude.plugins() == copilot.plugins() == []
    assert [*home.glob(".*/*.md"), *home.glob(".local/share/ainbox/*")] == []
    assert not (home / ".claude" / "plugins" / "cache" / "ainbox-marketplace").exists()
    assert json.loads((home / ".copilot" / "settings.json").read_text())["enabledPlugins"] == {}


def test_claude_reads_the_projects_rules_after_init_and_the_guide_through_a_linked_file(
    real, model, alice, home
):
    (home / ".claude").mkdir()
    (home / ".claude" / "CLAUDE.md").symlink_to(home / "rules.md")
    (alice.folder / "AGENTS.md").write_text("Indent with seven spaces.\n")
    alice.run("init", "-g", env={"PATH": home})
    (alice.folder / ".claude" / "MAILBOX.md").unlink()
    (alice.folder / ".agents" / "MAILBOX.md").unlink()
    script = model.script("First job", Say("Done."))
    real("claude").prompt("First job", alice.folder)
    assert "Indent with seven spaces." in script.at(0).text
    assert "The `mailbox` command carries mail" in script.at(0).text


def test_from_a_bundle_claude_keeps_its_name_and_mail_through_compaction(real, model, alice, bob, bundle):
    claude = real("claude")
    claude.install(bundle)
    model.script("First job", Shell("mailbox name worker"))
    claude.prompt("First job", bob.folder)
    alice.send("worker", "Still unread")
    claude.prompt("/compact", bob.folder, "--continue")
    claude.prompt("/ainbox:mailbox-send alice good morning", bob.folder, "--continue")
    after = model.requests[-1].text
    assert "mailbox name worker" not in after
    assert 'your mailbox name is "worker"' in after
    assert "Still unread" in after
    assert "Send this to another agent: alice good morning" in after


@pytest.mark.parametrize("name", ["claude", "copilot"])
def test_a_failed_bootstrap_blocks_no_tool_and_names_the_remedy(real, model, bob, bundle, name):
    host = real(name)
    plugin = bundle / "plugins" / name / "ainbox"
    (plugin / "scripts" / "mailbox.pyz").write_bytes(b"cut off")
    script = model.script("First job", Shell("mailbox who; echo ran-$((6 * 7))"))
    host.prompt("First job", bob.folder, "--plugin-dir", plugin)
    assert f"sh '{plugin}/scripts/bootstrap.sh'" in script.at(0).text
    assert "ran-42" in script.at(1).news
    assert list(bob.folder.iterdir()) == []


def test_putting_mailbox_on_copilots_path_grants_no_permission(real, model, bob, bundle):
    copilot = real("copilot")
    script = model.script("First job", Shell("mailbox name worker"), Shell("mailbox who && touch made"))
    plugin = bundle / "plugins" / "copilot" / "ainbox"
    copilot.run("-p", "First job", "--plugin-dir", plugin, "--allow-tool", "shell(mailbox:*)", cwd=bob.folder)
    assert "Agent ID: worker" in script.at(1).news
    assert "denied" in script.at(2).news
    assert not (bob.folder / "made").exists()


def test_claude_finds_no_fault_in_the_marketplace(real):
    claude = real("claude")
    listed = json.loads((ROOT / ".claude-plugin" / "marketplace.json").read_text())["plugins"]
    for folder in (".", *(plugin["source"] for plugin in listed)):
        assert "Validation passed" in claude.run("plugin", "validate", "--strict", ROOT / folder).out
