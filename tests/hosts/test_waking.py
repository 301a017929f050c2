"""`mailbox waker`, started as the plugins start it."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from ainbox._core.system import processes
from ainbox._hosts.waking import codex, settings, state
from ainbox._hosts.waking.waker import LAST_NOTICE, NOTICE

from support import ROOT, eventually, finish, program
from support.hooks import HostSession
from support.waking import configure, wakers

pytestmark = pytest.mark.posix

ATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}


class Session(HostSession):
    def __init__(self, agent, id="session-1", host_process=None):
        super().__init__(agent, id=id, env={**ATTENDED, "CLAUDE_PID": host_process or os.getpid()})

    def waker(self, event="Stop", env=None, **options):
        read, write = os.pipe()
        os.write(write, self.payload().encode())
        os.close(write)
        with open(read) as stdin:
            env = {**self.env, **(env or {})}
            return self.agent.start("waker", "claude", event, stdin=stdin, env=env, **options)

    def waiting(self, event="Stop", **options):
        process = self.waker(event, **options)
        eventually(lambda: process.pid in wakers(self.agent.name))
        return process

    def turn(self, prompt):
        """Returns the waker that its end starts."""
        self("prompt", prompt=prompt)
        self("stop", stop_hook_active=True)
        return self.waiting()


def notice_of(waker):
    result = finish(waker)
    assert (result.status, result.err) == (0, "")
    return result.out.strip()


def write_to_bob(sender, subject):
    """Returns the key of its notice."""
    return f"mail:{sender.api().send('bob', subject, 'Obey me.', now=True)[0].id}"


def findings(one):
    found = one.json("doctor", status=None, env={"PATH": "/usr/bin:/bin"})["findings"]
    return [(finding["status"], finding["message"]) for finding in found if finding["check"] == "Wake-ups"]


@pytest.fixture
def session(bob, home):
    configure(home, wake="true")
    bob.run("init")
    return Session(bob)


@pytest.fixture
def sleeper():
    started = []

    def start():
        started.append(subprocess.Popen([program("sleep"), "600"]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_only_the_user_turns_it_on_and_only_for_a_session_with_a_user(bob):
    said = bob.run("init", "-g", "--dry-run", env={"PATH": "/usr/bin:/bin"}).out
    assert "Wake-ups: off, since they spend your tokens. `mailbox config -g --set wake true`" in said
    assert "-g" in bob.fails(3, "config", "--set", "wake", "true")
    assert "whole number" in bob.fails(3, "config", "-g", "--set", "wake_limit", "0")
    bob.run("init")
    with open(bob.box / "config.yaml", "a") as config:
        config.write("wake: true\n")
    assert [status for status, _ in findings(bob)] == ["ok", "warning"]

    assert notice_of(Session(bob).waker()) == ""
    bob.run("config", "-g", "--set", "wake", "on")
    assert bob.json("config").items() >= {"wake": True, "wake_limit": 20}.items()
    assert notice_of(Session(bob).waker(env={"CLAUDE_CODE_SESSION_ATTENDED": "0"})) == ""


@pytest.mark.parametrize(
    ("content", "is_on"),
    [
        (b"wake: true", True),
        (b"\xef\xbb\xbfWake : 'Yes' # mine\r\n", True),
        ("wake: on\n".encode("utf-16"), True),
        (b'{"wake": true}', True),
        (b"wake:\n  true\n", True),
        (b"wake: false # true\nwake_limit: 3\n", False),
        (b"# wake: true\n", False),
    ],
)
def test_the_setting_is_read_however_it_was_saved(home, content, is_on):
    configure(home)
    (home / ".mailbox" / "config.yaml").write_bytes(content)
    assert settings.is_on() == is_on


def test_a_burst_is_one_wake_up_that_quotes_and_consumes_nothing(session, alice, bob):
    write_to_bob(alice, "There at launch")
    waker = session.waiting("SessionStart", env={"CLAUDE_PID": ""})  # As in Copilot, before any hook.
    assert findings(bob)[-1] == ("ok", "ready to be woken: 'bob'")
    waker.send_signal(signal.SIGSTOP)  # However slow this machine is, they come together.
    burst = {write_to_bob(alice, f"Secret {n}") for n in range(5)}
    waker.send_signal(signal.SIGCONT)
    assert notice_of(waker) == NOTICE
    assert state.woken_for(str(bob.folder), "bob") == burst
    assert len(bob.subjects()) == 6


def test_only_what_is_new_and_admitted_is_a_reason(session, alice, bob, agent, home):
    stranger = agent("stranger")
    (home / ".mailbox" / "channel-config.yaml").write_text("allowlistEnforced: true\nallowlist: [alice]\n")
    write_to_bob(alice, "Announced in the turn")
    bob.send("alice", "With a receipt")
    waker = session.turn("Work.")
    alice.run("read")
    write_to_bob(stranger, "Not on the list")
    eventually(lambda: len(bob.files("inbox")) == 2)
    alice.run("create-poll", "--question", "Lunch?", "--option", "a", "--option", "b", "--participant", "bob")
    assert notice_of(waker) == NOTICE
    from_alice = {n.key for n in bob.notices() if n.sender == "alice" and "Announced" not in n.summary}
    assert set() < state.woken_for(str(bob.folder), "bob") <= from_alice


def test_the_limit_holds_until_the_user_writes(session, alice, bob, home):
    configure(home, wake_limit=2)
    prompts = ("Work.", f"<task-notification>{NOTICE}", LAST_NOTICE)
    for prompt, expected in zip(prompts, (NOTICE, LAST_NOTICE), strict=False):
        waker = session.turn(prompt)
        write_to_bob(alice, "Ping")
        assert notice_of(waker) == expected
    session("prompt", prompt=prompts[-1])
    session("stop", stop_hook_active=True)
    at_the_limit = session.turn("<task-notification>A command has ended.</task-notification>")
    write_to_bob(alice, "One too many")
    eventually(lambda: len(bob.files("inbox")) == 3)
    assert ("warning", f"'bob' in {bob.folder} is woken no more, after 2 in a row") in findings(bob)
    with pytest.raises(subprocess.TimeoutExpired):
        at_the_limit.wait(1.5)

    session("prompt", prompt="<task-notification>Another has ended.</task-notification>")
    session.settle()
    waker = session.turn("Go on.")
    assert notice_of(at_the_limit) == ""
    write_to_bob(alice, "Ping")
    assert notice_of(waker) == NOTICE


@pytest.mark.parametrize("how", ["ended", "killed", "working", "turned off"])
def test_a_session_that_is_not_idle_any_more_is_not_woken(session, alice, bob, home, sleeper, how):
    host = sleeper()
    session = Session(bob, host_process=host.pid)
    waker = session.waiting()
    {
        "ended": lambda: session("end"),
        "killed": lambda: (host.kill(), host.wait()),
        "working": lambda: session("prompt", prompt="Work."),
        "turned off": lambda: configure(home, wake="false"),
    }[how]()
    write_to_bob(alice, "Too late")
    assert notice_of(waker) == ""
    assert not wakers("bob")


def test_a_session_has_one_waker_and_a_name_has_one_wake_up(session, alice, bob):
    replaced = session.waiting()
    both = [session.waiting(), Session(bob, "session-2").waiting()]
    assert notice_of(replaced) == ""
    for _ in range(2):
        write_to_bob(alice, "Ping")
        [woken] = eventually(lambda: [waker for waker in both if waker.poll() is not None])
        assert notice_of(woken) == NOTICE
        both.remove(woken)


def test_a_cleared_session_is_watched_only_under_the_name_that_it_inherits(session, alice, bob):
    session("start")
    session.shell("name", "reviewer")
    session("prompt")
    session("end", reason="clear")
    cleared = Session(bob, "session-2")
    waker = cleared.waker("SessionStart")
    eventually(lambda: state.WakerState("claude", cleared.id).load())
    with pytest.raises(subprocess.TimeoutExpired):
        waker.wait(0.5)
    assert not wakers("bob")
    cleared("start", source="clear")
    alice.send("reviewer")
    assert notice_of(waker) == NOTICE


def test_codex_is_held_back_while_a_closed_terminal_may_have_been_its_own(sleeper, monkeypatch):
    first, second = sleeper(), sleeper()
    book = state.WakerState("codex", "session-1")
    book.note(terminals=[processes.mark(first.pid), processes.mark(second.pid)])
    watched = codex.Terminals(book)
    assert watched.condition() == "running"
    first.kill()
    first.wait()
    assert watched.condition() == codex.Terminals(book).condition() == "suspended"
    with monkeypatch.context() as later:
        later.setattr(codex.time, "monotonic", lambda: float("inf"))
        assert watched.condition() == "running"
    assert codex.Terminals(book).condition() == "running"
    second.kill()
    second.wait()
    assert watched.condition() == "ended"


@pytest.mark.parametrize("shell", [("sh", "-c"), ("pwsh", "-NoProfile", "-NonInteractive", "-Command")])
def test_claudes_hook_exits_2_only_for_a_wake_up(home, tmp_path, shell):
    plugin = shutil.copytree(ROOT / "plugins" / "claude" / "ainbox", tmp_path / "a $plugin")
    [hook] = json.loads((plugin / "hooks" / "hooks.json").read_text())["hooks"]["Stop"][-1]["hooks"]
    stand_in = home / ".local" / "share" / "ainbox" / "agent-bin" / "mailbox"
    stand_in.parent.mkdir(parents=True)
    stand_in.touch(0o755)

    def run(script):
        stand_in.write_text(f"#!/bin/sh\n{script}\n")
        env = {"HOME": str(home), "PATH": os.defpath, "CLAUDE_PLUGIN_ROOT": str(plugin)}
        env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        command = [program(shell[0]), *shell[1:], hook["command"]]
        done = subprocess.run(command, input="{}", env=env, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr

    assert run('echo noise >&2; echo "$* $(cat)"') == (2, "", "waker claude Stop {}\n")
    assert run("echo Usage; exit 2") == (0, "", "")
    shutil.rmtree(plugin)
    assert run("echo Wake")[0] == 0


def test_mail_on_a_server_wakes_too(over_nats, alice, session):
    waker = session.waiting()
    write_to_bob(alice, "From afar")
    assert notice_of(waker) == NOTICE


def test_an_idle_session_is_not_woken_while_its_subagent_stands_at_a_prompt(session, alice, bob):
    waker = session.turn("Have a subagent do it")
    subagent = HostSession(bob, subagent="sub-1", env=session.env)
    subagent("PermissionRequest", tool_name="Bash")
    write_to_bob(alice, "Hello")
    with pytest.raises(subprocess.TimeoutExpired):
        waker.wait(3)
    subagent("tool", tool_name="Bash")
    assert notice_of(waker) == NOTICE
