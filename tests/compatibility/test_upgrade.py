"""0.3.0's own installer installs it, and today's upgrades it in place."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import ainbox

from support import ROOT, eventually, finish, git, program
from support.hooks import HostSession
from support.install import PYTHON, make_wheel, with_version
from support.mcp_client import Client, Lines
from support.real_hosts import bare_path
from support.scripted_model import Shell, once
from support.waking import wakers

pytestmark = [pytest.mark.posix, pytest.mark.timeout(900)]

_GREETER = """
import click, ainbox

@click.command()
def greet():
    print("Hello from", ainbox.__version__)

@ainbox.hookimpl
def ainbox_commands():
    return [ainbox.Command("greet", "Greet.", "greeter:greet")]
"""
# Where each host reads the plugin from, below the home folder. Two copy it, and two read our copy in place.
_COPIES = {
    "claude": ".claude/plugins/cache/ainbox-marketplace/ainbox/{version}",
    "codex": ".codex/plugins/cache/ainbox-marketplace/ainbox/{version}",
    "copilot": ".local/share/ainbox/marketplace/plugins/copilot/ainbox",
    "gemini": ".local/share/ainbox/marketplace/plugins/gemini/ainbox",
}


def install(script, zipapp):
    env = {"HOME": Path.home(), "PATH": os.defpath, "AINBOX_PYTHON": PYTHON, "AINBOX_ARCHIVE_PATH": zipapp}
    done = subprocess.run([program("sh"), script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def installed(release_0_3, home, tmp_path):
    """The options with which an agent runs the launcher, with no other `mailbox` and no host on PATH."""
    launcher = home / ".local" / "bin" / "mailbox"
    said = install(release_0_3.source / "installers" / "install.sh", release_0_3.zipapp)
    assert f"Installed mailbox 0.3.0 at {launcher}" in said
    path = f"{launcher.parent}:{bare_path(tmp_path / 'tools')}"
    return {"command": [launcher], "env": {"PATH": path, "PIP_NO_INDEX": 1}}


@pytest.fixture
def upgrade(release):
    def run(zipapp=release / "mailbox.pyz"):
        return install(release / "install.sh", zipapp)

    return run


def problems(one, **options):
    findings = one.json("doctor", status=None, **options)["findings"]
    return {
        found["check"]: f"{found['message']} {found['remedy']}"
        for found in findings
        if found["status"] != "ok"
    }


def test_the_launcher_the_shim_and_plugins_become_the_new_release(alice, home, installed, upgrade, tmp_path):
    alice.run("init", "-g", **installed)
    alice.run("plugins", "install", make_wheel(tmp_path, "greeter", _GREETER), **installed)
    assert alice.run("greet", **installed).out == "Hello from 0.3.0\n"
    alice.send("alice", "From before", **installed)
    assert alice.subjects(**installed) == ["From before"]

    assert f"Installed mailbox {ainbox.__version__} at" in upgrade()
    shim = {**installed, "command": [home / ".local/share/ainbox/agent-bin/mailbox"]}
    for way in (installed, shim):
        assert alice.json("--version", **way)["version"] == ainbox.__version__ != "0.3.0"
        assert alice.run("greet", **way).out == f"Hello from {ainbox.__version__}\n"
    assert alice.json("read", **shim)["subject"] == "From before"
    assert list(problems(alice, **installed)) == ["guide"]

    alice.run("uninstall", **installed)
    assert [path for path in (home / ".local").rglob("*") if path.is_file()] == []


def test_what_was_waiting_goes_on_through_two_upgrades(agent, alice, installed, upgrade, release, tmp_path):
    """The second upgrade would remove 0.3.0's files, if no process held them."""
    waiter, watcher, served = agent("waiter"), agent("watcher"), agent("served")
    waiting = waiter.start("wait", **installed)
    alice.send("watcher", "Before", **installed)
    watch = Lines(watcher.start("watch", **installed))
    assert watch.line().endswith("Before")
    server = Client(served, **installed)
    assert server.introduction["serverInfo"]["version"] == "0.3.0"
    call = server.begin_call("wait")

    def who_waits():
        return {
            one["name"] for one in alice.json("status", **installed)["agents"] if one["state"] == "waiting"
        }

    eventually(lambda: who_waits() >= {"waiter", "served"})
    upgrade()
    assert who_waits() >= {"waiter", "served"}
    upgrade(with_version(release / "mailbox.pyz", tmp_path, "9"))

    for name in ("waiter", "watcher", "served"):
        alice.send(name, "After", **installed)
    result = finish(waiting)
    assert (result.status, "After" in result.out) == (0, True)
    assert watch.line().endswith("After")
    assert server.result(call)["subject"] == "After"
    # The server has yet to import the code for this.
    poll = alice.json("create-poll", "--question", "Which?", "--option", "a,b", **installed)["id"]
    server.call("vote", kind="poll", id=poll, choice="b")
    assert alice.json("show-poll", "--id", poll, **installed)["votes"]["votes"]["b"] == 1


class OpenSession:
    """A session of Claude Code that goes on running the scripts of 0.3.0's plugin."""

    def __init__(self, one, source, env):
        self._agent, self._scripts = one, source / "plugins" / "claude" / "ainbox" / "scripts"
        self._env = {**env, "CLAUDE_CODE_SESSION_ATTENDED": 1, "CLAUDE_PID": os.getpid()}

    def _start(self, script, *words, **fields):
        read, write = os.pipe()
        with open(write, "w") as stream:
            stream.write(HostSession(self._agent).payload(**fields))
        with open(read) as stdin:
            command = [program("sh"), self._scripts / script]
            return self._agent.start("claude", *words, command=command, env=self._env, stdin=stdin)

    def hook(self, event, moment, **fields):
        result = finish(self._start("hook.sh", event, moment, **fields))
        assert not result.err
        return result.out

    def go_idle(self, name):
        """Returns the waker, once it waits."""
        before = wakers(name)
        self.hook("Stop", "stop", stop_hook_active=True)
        waker = self._start("wake.sh", "Stop")
        eventually(lambda: set(wakers(name)) - set(before))
        return waker


def test_an_open_session_keeps_its_name_and_is_woken_and_told_once(
    alice, bob, installed, upgrade, release_0_3
):
    bob.run("init", "-g", **installed)
    bob.run("config", "-g", "--set", "wake", "true", **installed)
    session = OpenSession(bob, release_0_3.source, installed["env"])
    session.hook("SessionStart", "start")
    in_its_shell = {**installed, "env": {**installed["env"], "CLAUDE_CODE_SESSION_ID": "session-1"}}
    bob.run("name", "worker", **in_its_shell)
    alice.send("worker", "Told before", **installed)
    assert "Told before" in session.hook("PostToolUse", "after_tool")
    waker = session.go_idle("worker")

    upgrade()
    for subject in ("For the old waker", "For the new waker"):
        alice.send("worker", subject, **installed)
        woken = finish(waker)
        assert woken.status == 75
        told = session.hook("UserPromptSubmit", "prompt", prompt=woken.err)
        assert (subject in told, "Told before" in told) == (True, False)
        assert session.hook("PostToolUse", "after_tool") == ""
        waker = session.go_idle("worker")
    assert bob.subjects(**in_its_shell) == ["Told before", "For the old waker", "For the new waker"]
    session.hook("SessionEnd", "end")
    assert finish(waker).status == 0
    assert list(problems(bob, **installed)) == ["guide"]


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", _COPIES)
def test_init_g_brings_a_hosts_plugin_up_to_date(
    real, model, alice, bob, home, installed, upgrade, release_0_3, name
):
    host = real(name)
    host.env["PATH"] = installed["env"]["PATH"]
    beside_host = {"command": host.scrubbed(installed["command"])}

    def has_the_plugin_of(checkout, version):
        found = files_in(home / _COPIES[name].format(version=version))
        return files_in(checkout / "plugins" / name / "ainbox").items() <= found.items()

    bob.run("init", "-g", **beside_host)
    assert has_the_plugin_of(release_0_3.source, "0.3.0")
    upgrade()
    (advice,) = (said for check, said in problems(bob, **beside_host).items() if check != "guide")
    assert "ainbox 0.3.0" in advice
    assert "Run `mailbox init -g`" in advice

    assert "marketplace updated; ainbox updated" in bob.run("init", "-g", **beside_host).out
    assert has_the_plugin_of(ROOT, ainbox.__version__)
    # Codex asks the user to trust the new hooks.
    assert ["not trusted" in one for one in problems(bob, **beside_host).values()] == [True] * (
        name == "codex"
    )
    script = model.script(
        "First job", once(lambda: alice.send("bob", "Mid-turn", **installed), Shell("mailbox --version"))
    )
    host.prompt("First job", bob.folder)
    assert ainbox.__version__ in script.at(1).news
    assert "Mid-turn" in script.at(1).news


def test_the_steps_of_the_how_to(alice, installed, release):
    git(alice.folder, "init")
    alice.run("init", "--team", "red", **installed)
    alice.send("alice", "From before", **installed)
    page = (ROOT / "docs" / "how-to" / "upgrade.md").read_text("utf-8")
    steps = "".join(re.findall(r"(?s)```sh\n(.*?)```", page)).replace("./installers", f"{ROOT}/installers")
    env = {**installed["env"], "AINBOX_ARCHIVE_PATH": release / "mailbox.pyz"}
    alice.run(steps, command=[program("sh"), "-ec"], env=env)
    assert alice.json("--version", **installed)["version"] == ainbox.__version__
    assert (problems(alice, **installed), alice.subjects(**installed)) == ({}, ["From before"])
    git(alice.folder, "clean", "-fdx")
    assert "teams/red" in alice.run("config", **installed).out
