"""Waking the real hosts in their interactive interfaces, with only the model scripted."""

import json
import os
import re

import pytest

from ainbox._hosts import shim
from ainbox._hosts.waking.waker import LAST_NOTICE, NOTICE

from support import ROOT, eventually
from support.hooks import LONG
from support.scripted_model import Say, Shell, Tool
from support.terminal import Terminal
from support.waking import configure, ready, wakers

pytestmark = pytest.mark.linux

PROMPT = "Stand by"
SERVER = {"command": f"tail -f /dev/null --pid={os.getpid()}", "description": "Serve"}
IN_THE_BACKGROUND = {
    "claude": Tool("Bash", {**SERVER, "run_in_background": True}),
    "copilot": Tool("bash", {**SERVER, "mode": "async"}),
    "codex": Tool("exec_command", {"cmd": "cat", "tty": True, "login": False, "yield_time_ms": 250}),
}


def claude(host, folder):
    host.trust(folder)
    plugin = ROOT / "plugins" / "claude" / "ainbox"
    return [PROMPT, "--plugin-dir", plugin, "--permission-mode", "default", *host.unattended]


def copilot(host, folder):
    host.install(ROOT)
    host.trust(folder)
    return ["--interactive", PROMPT, *host.unattended]


def codex(host, folder):
    host.install(ROOT)
    host.trust(folder)
    return ["--no-daemon", *host.unattended, PROMPT]


def states(home):
    return [json.loads(path.read_text()).get("state") for path in home.glob(".mailbox/state/hooks/*.json")]


@pytest.fixture(autouse=True)
def turned_on(bob, home):
    configure(home, wake="true", wake_limit=2)
    bob.run("init")
    shim.point_at_this_program()


@pytest.mark.parametrize("arguments_of", [claude, copilot, codex])
def test_mail_wakes_an_idle_session_until_it_is_closed(real, model, alice, bob, home, arguments_of):
    host = real(arguments_of.__name__)
    host.env["PATH"] += f":{shim.folder()}"
    script = model.script(
        'your mailbox name is "bob"',
        IN_THE_BACKGROUND[host.name],
        Say("Waiting."),
        lambda request: Shell(re.findall(r"-> `(mailbox .*)`", request.news)[-1]),
        Say("Read."),
        Say("I saw it."),
    )

    def idle_after(step):
        eventually(lambda: any(request.step == step for request in script.requests))
        eventually(lambda: "idle" in states(home))
        ready("bob")

    with Terminal([host.program, *arguments_of(host, bob.folder)], bob.folder, host.env) as terminal:
        idle_after(1)
        alice.send("bob", "First", body=LONG)
        idle_after(3)
        assert NOTICE in script.at(2).news
        assert LAST_NOTICE not in script.at(2).news
        assert "mail from alice: First" in script.at(3).news
        alice.send("bob", "Second")
        idle_after(4)
        assert LAST_NOTICE in script.at(4).news
        terminal.process.terminate()
        eventually(lambda: not wakers("bob"))


def test_a_headless_claude_does_not_wait_for_the_waker(real, model, bob):
    """Not even one that an interactive session has started, and whose variables it inherits."""
    plugin = ROOT / "plugins" / "claude" / "ainbox"
    real("claude").prompt(
        PROMPT, bob.folder, "--plugin-dir", plugin, env={"CLAUDE_CODE_SESSION_ATTENDED": "1"}
    )
    assert 'your mailbox name is "bob"' in model.requests[-1].text
