"""The state `blocked`, from events like those that the real hosts send in hosts/test_real_blocked.py."""

import json
import shlex
import subprocess
import sys
import time

import pytest

from ainbox._api import context_of
from ainbox._core.exchange.presence import Heartbeat
from ainbox._hosts import shim

from support import ROOT, program
from support.hooks import HostSession
from support.team import asked, kill, problems, states, status

BASH = {"tool_name": "Bash", "command": "make"}


@pytest.fixture
def person(agent):
    return agent("person")


@pytest.fixture
def session(bob):
    bob.run("init")
    session = HostSession(bob)
    session("start")
    session("prompt")
    return session


def causes(person):
    return {one["name"]: one["blocked_by"] for one in status(person)["agents"] if one["state"] == "blocked"}


def report(session, event, **fields):
    result = session.hook(event, **fields)
    assert (result.out, result.err) == ("", "")


def test_a_prompt_shows_to_all_who_wait_until_the_next_hook(alice, session, person):
    session("tool")
    session.settle()
    asked(alice, "bob")  # News that any other hook would announce.
    report(session, "PermissionRequest", **BASH)
    shown = person.run("status").out
    assert "; bob is at a permission prompt\n" in shown
    assert shown.endswith(
        "bob is at a permission prompt, and alice waits on it. Answer it in its terminal.\n"
    )
    timed_out = alice.run("ask", "--to", "bob", "--subject", "Well?", "--timeout", 0, status=None)
    assert "It is at a permission prompt" in timed_out.err
    session("tool", **BASH)
    assert (states(person)["bob"], problems(person, "blocked")) == ("working", [])


def test_a_prompt_outlasts_the_tools_beside_it(session, person):
    for command in ("make", "make test"):
        report(session, "PermissionRequest", tool_name="Bash", command=command)
    session("tool", tool_name="WebFetch", duration_ms=600_000)
    session("tool", **BASH)
    assert causes(person) == {"bob": "permission"}
    session("tool", tool_name="Bash", command="make test")
    assert causes(person) == {}


def test_a_refused_tool_has_no_hook_so_a_later_one_ends_its_prompt(session, person, home):
    report(session, "PermissionRequest", **BASH)
    (path,) = home.glob(".mailbox/state/hooks/*.blocks")
    (block,) = json.loads(path.read_text())["blocks"]
    path.write_text(json.dumps({"blocks": [{**block, "at": block["at"] - 60}]}))
    session("tool", tool_name="Read")
    assert causes(person) == {}


def test_only_a_new_command_of_that_session_ends_a_prompt(bob, session, person, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session.id)
    running = context_of(bob.api())
    running.opened_at -= 60
    report(session, "PermissionRequest", **BASH)
    HostSession(bob, id="another").shell("list")
    Heartbeat(running, "mail").beat()
    assert causes(person) == {"bob": "permission"}
    session.shell("list")
    assert causes(person) == {}


@pytest.mark.linux
def test_a_prompt_shows_for_a_day_unless_the_host_dies(bob, person, monkeypatch):
    bob.run("init")
    now = time.time()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as host:
        session = HostSession(bob, env={"CLAUDE_PID": host.pid})
        session("prompt")
        report(session, "PermissionRequest", tool_name="AskUserQuestion")
        monkeypatch.setattr(time, "time", lambda: now + 25 * 3600)
        assert states(person) == {"bob": "unknown"}
        monkeypatch.setattr(time, "time", lambda: now + 10 * 3600)
        assert causes(person) == {"bob": "question"}
        kill(host)
    assert (states(person), problems(person, "blocked")) == ({"bob": "gone"}, [])


def test_a_headless_session_has_no_prompts_but_may_end_at_a_rate_limit(session, person):
    session.env["CLAUDE_CODE_SESSION_ATTENDED"] = "0"
    report(session, "PermissionRequest", **BASH)
    report(session, "StopFailure", error="server_error")
    assert causes(person) == {}
    report(session, "StopFailure", error="rate_limit")
    assert causes(person) == {"bob": "rate_limit"}
    session("end")
    (problem,) = problems(person, "blocked")
    assert problem["summary"].startswith("bob is gone: its session has ended at a rate limit. Start it again")
    session("start", source="resume")
    assert (states(person), problems(person, "blocked")) == ({"bob": "idle"}, [])


def test_a_subagent_is_blocked_under_its_own_name_or_else_its_parents(bob, session, person):
    named, nameless = HostSession(bob, subagent="sub-1"), HostSession(bob, subagent="sub-2")
    session.shell("--as", "scout", "list")
    named("tool", command="mailbox --as scout list")
    for subagent in (named, nameless):
        report(subagent, "PermissionRequest", **BASH)
    session("stop")
    session("prompt", prompt="<task-notification>")
    assert causes(person) == {"bob": "permission", "scout": "permission"}
    nameless("tool", **BASH)
    assert causes(person) == {"scout": "permission"}
    session("prompt", prompt="I pressed Escape")
    assert causes(person) == {}


def test_an_interrupt_ends_a_prompt(bob, person):
    bob.run("init")
    session = HostSession(bob, "codex")
    session("prompt")
    report(session, "PreToolUse", tool_name="request_user_input")
    assert causes(person) == {"bob": "question"}
    report(session, "Interrupt")
    assert causes(person) == {}


@pytest.mark.posix
@pytest.mark.parametrize("shell", ["sh", "pwsh"])
def test_0_3_reads_the_record_and_is_spared_the_new_events(bob, session, person, release_0_3, home, shell):
    scripts = ROOT / "plugins" / "claude" / "ainbox" / "scripts"
    start = [scripts / "hook.sh"] if shell == "sh" else ["-NoProfile", "-File", scripts / "hook.ps1"]

    def through_the_plugin():
        command = [program(shell), *start, "claude", "PermissionRequest", "blocked"]
        result = bob.run(command=command, stdin=session.payload(**BASH))
        assert (result.out, result.err) == ("", "")

    shim.point_at_this_program()
    through_the_plugin()
    assert causes(person) == {"bob": "permission"}
    seen = person.run("status", "--format", "json", command=release_0_3.command).json()
    assert [(one["name"], one["state"]) for one in seen["agents"]] == [("bob", "working")]
    old = shlex.join(map(str, release_0_3.command))
    (home / ".local/share/ainbox/agent-bin/mailbox").write_text(f'#!/bin/sh\nexec {old} "$@"\n')
    through_the_plugin()
    assert not list(home.glob(".mailbox/state/hooks/last-*"))
