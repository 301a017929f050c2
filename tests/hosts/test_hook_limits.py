"""A hook ends by itself, whatever is held or left open, and `doctor` says what it left undone."""

import json
import os
import subprocess
from contextlib import ExitStack

import pytest

from ainbox._core.system import locks
from ainbox._hosts import shim

from support import ROOT, program
from support.hooks import HostSession
from support.install import FOR_POWERSHELL
from support.patching import patched

# Outside a hook a lock would be waited for without end here, so no test needs a stopwatch.
_ENDLESS_PATIENCE = """
from ainbox._core.system import locks
defaults = locks.locked.__wrapped__.__kwdefaults__
assert "patience" in defaults
defaults["patience"] = 1e9
patch("ainbox._core.system.locks.PATIENCE_SECONDS", 1e9)
patch("ainbox._hosts.hooks.sync.SYNC_SECONDS", 12)
patch("ainbox._hosts.hooks.main.LIMIT_SECONDS", 1e9)
"""
_SHORT_LIMIT = """
import ainbox._hosts.hooks.failures
patch("ainbox._hosts.hooks.main.LIMIT_SECONDS", 5)
"""


@pytest.fixture
def session(bob):
    bob.run("list")
    return HostSession(bob)


def with_stdin_open(process, payload):
    with process:
        process.stdin.write(payload.encode())
        process.stdin.flush()
        assert process.wait(100) == 0
        return process.stdout.read().decode()


def of_hooks(one):
    findings = one.json("doctor", status=None)["findings"]
    return " ".join(found["message"] for found in findings if found["check"] == "hooks")


def test_mail_is_announced_though_every_record_is_locked(alice, bob, home, session):
    alice.send("bob", "Still told")
    with ExitStack() as stack:
        for number in range(64):
            stack.enter_context(locks.locked(str(home / f".mailbox/shared/locks/record-{number:02x}.lock")))
        patient = {"command": patched(code=_ENDLESS_PATIENCE)}
        assert "Still told" in session("prompt", options=patient)
        session("end", options=patient)


def test_a_hook_that_hangs_ends_itself_and_doctor_says_so(bob, session):
    process = bob.start("hook", "claude", "Stop", command=patched(code=_SHORT_LIMIT))
    assert with_stdin_open(process, '{"session_id": ') == ""
    assert "`claude Stop` failed" in of_hooks(bob)


def test_doctor_says_that_a_hook_could_not_pull(bob, home, session):
    (home / "a-file").touch()
    session.env = {"MAILBOX_SHARED": home / "a-file"}
    session.hook("tool")
    assert "a-file" in of_hooks(bob)


def test_it_answers_while_stdin_stays_open(alice, bob, session):
    payload = session.payload(tool_response='"}' * 100_000)
    session.settle()
    assert with_stdin_open(bob.start("hook", "claude", "PostToolUse"), payload) == ""
    assert not of_hooks(bob)
    alice.send("bob", "Answered")
    assert "Answered" in with_stdin_open(bob.start("hook", "claude", "PostToolUse"), payload)


@pytest.mark.posix
@pytest.mark.parametrize("script", ["hook.sh", "hook.ps1"])
def test_the_plugins_scripts_answer_while_stdin_stays_open(bob, home, script):
    shim.point_at_this_program()
    shell = [program("sh")] if script == "hook.sh" else [program("pwsh"), "-NoProfile", "-File"]
    command = 'mailbox send --body "{é}} \\"' + "}" * 100_000
    payload = HostSession(bob, "copilot").payload(command, toolName="bash")
    process = subprocess.Popen(
        [*shell, ROOT / "marketplace/scripts" / script, "copilot", "preToolUse", "before_shell"],
        env={**os.environ, **FOR_POWERSHELL, "PATH": "/usr/bin:/bin"},
        stdin=subprocess.PIPE,
        stdout=(answer := (home / "answer").open("wb")),
    )
    with answer, process:
        process.stdin.write(payload.encode())
        process.stdin.flush()
        assert process.wait(100) == 0
    assert json.loads((home / "answer").read_text())["modifiedArgs"]["command"].endswith(command)
