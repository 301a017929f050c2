"""The plugin's hook commands as hosts run them, by sh and by PowerShell, on a machine without `mailbox`."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import ROOT, Result, eventually, program
from support.install import FOR_POWERSHELL, Server, write_script
from support.real_hosts import bare_path

pytestmark = pytest.mark.posix

both_shells = pytest.mark.parametrize("shell", ["bash", "powershell"])


class Plugin:
    """Copilot's, unless `host` says otherwise, in a folder with an awkward name."""

    def __init__(self, source, home, shell, host="copilot"):
        self.shell, self.host, self.prelude = shell, host, ""
        awkward = "jo's $x é" if shell == "powershell" else "C:\\Users\\jo's $x é"
        if host == "gemini":  # It puts the path into the command as it is.
            awkward = "jo's é"
        self.root = shutil.copytree(source / "plugins" / host / "ainbox", home / awkward / "ainbox")
        self.scripts = self.root / "scripts"
        self.bin = home / ".local" / "share" / "ainbox" / "agent-bin"
        self.project = home / "project"
        self.project.mkdir()
        self.env = {
            "HOME": str(home),
            "PATH": bare_path(home.parent / "bin"),
            "LANG": "C.UTF-8",
            **dict.fromkeys(("PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"), str(self.root)),
            **FOR_POWERSHELL,
        }

    def commands(self):
        if self.host == "copilot":
            hooks = json.loads((self.root / "hooks.json").read_text())["hooks"]
            return {event: listed[0][self.shell] for event, listed in hooks.items()}
        hooks = json.loads((self.root / "hooks" / "hooks.json").read_text())["hooks"]
        key = "commandWindows" if (self.host, self.shell) == ("codex", "powershell") else "command"
        return {
            event: listed[0]["hooks"][0][key].replace("${extensionPath}", str(self.root))
            for event, listed in hooks.items()
        }

    def run(self, line, stdin="", status=0, **env):
        start = (
            ["bash", "-c"] if self.shell == "bash" else ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]
        )
        done = subprocess.run(
            [program(start[0]), *start[1:], self.prelude + line],
            input=stdin,
            env={**self.env, **env},
            cwd=self.project,
            capture_output=True,
            encoding="utf-8",
            timeout=200,
            check=False,
        )
        result = Result(done.returncode, done.stdout, done.stderr)
        assert result.status == status, result
        return result

    def hook(self, event, command="mailbox who", **env):
        """Returns its answer."""
        tool = {"toolName": self.shell, "toolArgs": {"command": command}, "tool_input": {"command": command}}
        payload = {"sessionId": "one", "session_id": "one", "cwd": str(self.project), **tool}
        out = self.run(self.commands()[event], json.dumps(payload, ensure_ascii=False), **env).out
        return json.loads(out or "{}")

    def install_by_a_link(self, installers=None):
        """In place of the real installer, where that is not what is tested."""
        installers = installers or self.scripts
        for folder in (installers, Path(self.env["HOME"], ".local", "bin")):
            folder.mkdir(parents=True, exist_ok=True)
        line = f'ln -s "{sysconfig.get_path("scripts")}/mailbox" "$HOME/.local/bin"; echo "Linked mailbox"\n'
        for name in ("install.sh", "install.ps1"):
            (installers / name).write_text(line)

    def count_installs(self):
        """Returns a function that says how often the bundled installer has run."""
        tally = self.root / "tally"
        tally.touch()
        for name, line in (
            ("install.sh", 'echo >>"${0%/*}/../tally"\n'),
            ("install.ps1", 'Add-Content -LiteralPath "$PSScriptRoot/../tally" -Value ""\n'),
        ):
            (self.scripts / name).write_text(line + (self.scripts / name).read_text())
        return lambda: len(tally.read_text())


@both_shells
def test_sessions_that_start_together_install_once_and_reach_mailbox(bundle, home, alice, shell):
    plugin = Plugin(bundle, home, shell)
    installs = plugin.count_installs()
    plugin.bin.mkdir(parents=True)
    with subprocess.Popen([sys.executable, "-c", ""]) as killed:
        (plugin.bin / "install.lock").write_text(f"{killed.pid}\n")
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(plugin.hook, ["sessionStart"] * 3)) == [{}] * 3
    assert installs() == 1
    assert list(plugin.project.iterdir()) == []

    assert plugin.hook("preToolUse", "ls") == {}
    changed = plugin.hook("preToolUse", "mailbox --as é who")["modifiedArgs"]["command"]
    assert "é" in plugin.run(changed).out
    alice.send("project", "日本語")
    assert "日本語" in plugin.hook("postToolUse")["additionalContext"]
    assert plugin.hook("preToolUse", PATH=f"{home}/.local/bin:{plugin.env['PATH']}") == {}

    (home / ".local" / "bin" / "mailbox").unlink()
    plugin.install_by_a_link()
    assert "modifiedArgs" in plugin.hook("preToolUse")
    assert (home / ".local" / "bin" / "mailbox").exists()


@both_shells
def test_a_failure_is_logged_backs_off_and_names_one_command(bundle, home, shell):
    plugin = Plugin(bundle, home, shell)
    installs = plugin.count_installs()
    zipapp = plugin.scripts / "mailbox.pyz"
    zipapp.write_bytes(zipapp.read_bytes()[:1000])
    told = plugin.hook("sessionStart")["additionalContext"]
    assert "is damaged" in (plugin.bin / "install.log").read_text()
    count, when = (plugin.bin / "failures").read_text().split()
    (plugin.bin / "failures").write_text(f"7 {when}\n")  # An hour's pause, which no slow machine outlasts.
    assert plugin.hook("preToolUse")["additionalContext"] == told
    assert plugin.hook("postToolUse") == {}
    assert (count, installs()) == ("1", 1)

    (plugin.bin / "failures").write_text(f"7 {int(when) - 4000}\n")
    plugin.hook("sessionStart")
    assert installs() == 2

    plugin.install_by_a_link()
    assert "Linked mailbox" in plugin.run(told.partition("shows why: ")[2]).out
    assert (plugin.bin / "target").exists()
    assert not (plugin.bin / "failures").exists()


@both_shells
def test_without_a_zipapp_it_installs_from_the_stamped_address(
    release, quick_zipapp, home, monkeypatch, tmp_path, shell
):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from _marketplace import generated

    from ainbox._hosts.marketplace import mirror

    server = Server()
    try:
        server.offer("/team/ainbox/releases/latest/download", release, quick_zipapp)
        mirror(generated(repository=f"{server.url}/team/ainbox"), str(tmp_path))
        assert Plugin(tmp_path, home, shell).hook("sessionStart") == {}
    finally:
        server.close()
    assert server.asked[-1].endswith("/mailbox.pyz")
    assert (home / ".local" / "bin" / "mailbox").exists()


@pytest.mark.parametrize(("shell", "is_in_place"), [("bash", True), ("powershell", False)])
def test_with_nothing_else_it_runs_the_installer_in_the_hosts_checkout(home, shell, is_in_place):
    """test_real_hosts.py goes on to the build."""
    plugin, own = Plugin(ROOT, home, shell), home / ".copilot"
    checkout = own / ".cache" / "copilot" / "marketplaces" / "ours"
    shutil.copytree(ROOT / ".claude-plugin", checkout / ".claude-plugin")
    plugin.install_by_a_link(checkout / "installers")
    above = (
        checkout / "plugins" / "copilot" if is_in_place else own / "installed-plugins" / "ainbox-marketplace"
    )
    root = shutil.copytree(plugin.root, above / "ainbox")
    assert plugin.hook("sessionStart", PLUGIN_ROOT=str(root)) == {}
    assert "Linked mailbox" in (plugin.bin / "install.log").read_text("utf-8-sig")


def test_another_program_called_mailbox_is_neither_used_nor_in_the_way(bundle, home, tmp_path):
    plugin = Plugin(bundle, home, "bash", "claude")
    plugin.install_by_a_link()
    write_script(tmp_path / "old" / "mailbox", "echo mailbox 0.2.0; exit 2")
    plugin.env |= {
        "PATH": f"{tmp_path / 'old'}:{plugin.env['PATH']}",
        "CLAUDE_ENV_FILE": str(tmp_path / "env"),
    }
    assert plugin.hook("SessionStart") == plugin.hook("SessionStart") == {}
    assert len((tmp_path / "env").read_text().splitlines()) == 1
    assert "(AInbox)" in plugin.run('. "$CLAUDE_ENV_FILE"; mailbox --version').out
    on_path = {
        "PATH": f"{home}/.local/bin:{plugin.env['PATH']}",
        "CLAUDE_ENV_FILE": str(tmp_path / "unneeded"),
    }
    plugin.hook("SessionStart", **on_path)
    assert not (tmp_path / "unneeded").exists()


def test_a_shell_call_that_needs_no_mailbox_starts_the_install_and_goes_on(bundle, home):
    plugin = Plugin(bundle, home, "bash", "claude")
    plugin.install_by_a_link()
    os.mkfifo(plugin.root / "gate")
    installer = plugin.scripts / "install.sh"
    installer.write_text('read -r _ <"${0%/*}/../gate"\n' + installer.read_text())
    assert plugin.hook("PreToolUse", "ls") == {}
    (plugin.root / "gate").write_text("\n")
    eventually(lambda: (plugin.bin / "target").exists() and not (plugin.bin / "install.lock").exists())


@pytest.mark.parametrize("host", ["claude", "copilot", "codex", "gemini"])
@both_shells
def test_no_fault_of_ours_fails_a_hook(home, shell, host):
    plugin = Plugin(ROOT, home, shell, host)
    if shell == "powershell":
        plugin.prelude = "$env:PATH = ''; Remove-Item Function:exec; "  # As on Windows: no sh, and no exec.
    start, before_tool, after_tool = (list(plugin.commands())[index] for index in (0, 2, 3))
    assert "could not be installed" in json.dumps(plugin.hook(start))
    write_script(plugin.bin / "mailbox", "exit 2")
    (plugin.bin / "target").write_text("/bin/sh\n")
    assert plugin.hook(after_tool) == {}
    shutil.rmtree(plugin.scripts)
    backslashed = str(plugin.root).replace("/", "\\") + "\\gone"
    assert plugin.hook(before_tool, PLUGIN_ROOT=backslashed, CLAUDE_PLUGIN_ROOT=backslashed) == {}


def test_the_scripts_pass_shellcheck():
    scripts = [*ROOT.glob("marketplace/*/*.sh"), ROOT / "marketplace" / "scripts" / "mcp"]
    subprocess.run(
        [program("shellcheck"), *scripts, *ROOT.glob("examples/headless-workflow/*.sh")], check=True
    )
