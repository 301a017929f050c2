import signal
import subprocess
import sys
import time

import pytest

from ainbox._api import context_of, trusted_mailbox
from ainbox._ballots import api as ballots
from ainbox._core.exchange import presence

from support import eventually
from support.hooks import HostSession
from support.team import asked, kill, problems, rewrite, states, waiting


@pytest.fixture
def person(agent):
    return agent("person")


@pytest.fixture
def host_process():
    """Stands for a host, as far as being alive goes."""
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


@pytest.mark.parametrize("host", ["claude", "copilot"])
def test_hooks_tell_a_turn_from_a_pause_and_from_the_end(bob, person, host):
    bob.run("init")
    session, seen = HostSession(bob, host), []
    for moment in ("start", "prompt", "tool", "stop", "stop", "prompt", "end"):
        session(moment)
        seen.append(states(person)["bob"])
        if moment == "tool":
            session.settle()
    assert seen == ["idle", "working", "working", "idle", "idle", "working", "gone"]


@pytest.mark.posix
def test_an_idle_agent_is_alive_for_as_long_as_its_host_is(bob, person, host_process, monkeypatch):
    bob.run("init")
    HostSession(bob, env={"CLAUDE_PID": host_process.pid})("stop")
    kill(waiting(bob))
    later = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert states(person) == {"bob": "idle"}
    host_process.send_signal(signal.SIGSTOP)
    eventually(lambda: states(person) == {"bob": "gone"})
    host_process.send_signal(signal.SIGCONT)
    eventually(lambda: states(person) == {"bob": "idle"})
    presence.announce(context_of(trusted_mailbox(str(bob.folder), None, on_warning=print)))  # Its MCP server.
    kill(host_process)
    assert states(person) == {"bob": "gone"}
    later += 3600
    bob.api().list()
    assert states(person) == {"bob": "unknown"}


def test_a_wait_on_an_agent_that_stays_idle_is_pointed_out(alice, bob, person, monkeypatch):
    for one in (alice, bob):
        one.run("init")
        HostSession(one, id=one.name)("stop")
    question = asked(alice, "bob")
    assert problems(person, "idle") == []
    later = time.time() + 360
    monkeypatch.setattr(time, "time", lambda: later)
    (found,) = problems(person, "idle")
    assert (found["agents"], found["command"].split()[1:4]) == (
        ["alice", "bob"],
        ["step-in", "--id", question],
    )
    asked(bob, "alice")
    assert (len(problems(person, "circle")), problems(person, "idle")) == (1, [])


def test_a_voters_question_makes_a_circle_only_once_the_ballots_creator_stops_working(alice, bob, person):
    ballots.create(bob.api(), "poll", "Ship?", choices=["yes", "no"], participants=["alice"])
    bob.run("init")
    session = HostSession(bob)
    session("prompt")
    asked(alice, "bob")
    assert problems(person, "circle") == []
    bob.api().read()
    session("stop", stop_hook_active=True)
    assert len(problems(person, "circle")) == 1


def test_fields_of_another_release_survive_every_change_of_the_record(bob):
    bob.run("init")
    now = int(time.time())
    entry = {"token": "theirs", "since": now, "at": now, "later": [1]}
    theirs = {"later": 1, "waiters": [{**entry, "what": "x"}], "sessions": [{**entry, "state": "dozing"}]}
    rewrite(bob, "agents", "bob", lambda value: value.update(theirs))
    rewrite(bob, "agents", "bob", lambda value: value["places"][0].update(unknown=2, seen=1))
    bob.send("bob")
    bob.run("wait", "--from", "nobody", "--timeout", 0.1, status=None)
    HostSession(bob)("prompt")
    value = context_of(bob.api()).exchange.get("agents", "bob").value
    (place,), (kept, own) = value.pop("places"), value["sessions"]
    assert {**value, "sessions": [kept]} == theirs
    assert (place["unknown"], place["seen"] >= now, place["unread"]["size"]) == (2, True, 1)
    assert own["state"] == "working"


def test_a_turn_that_falls_silent_is_unknown(bob, person, monkeypatch):
    bob.run("init")
    HostSession(bob)("prompt")
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert states(person) == {"bob": "unknown"}


def test_a_subagent_and_a_renamed_session_have_states_of_their_own(bob, person):
    bob.run("init")
    parent, child = HostSession(bob), HostSession(bob, subagent="sub-1")
    parent("prompt")
    parent.shell("name", "lead")
    parent("tool")
    parent.shell("--as", "scout", "list")
    child("tool", command="mailbox --as scout list")
    assert states(person) == {"bob": "gone", "lead": "working", "scout": "working"}
    child("SubagentStop")
    assert states(person) == {"bob": "gone", "lead": "working", "scout": "gone"}


@pytest.mark.parametrize(("host", "compacting"), [("claude", "start"), ("copilot", "preCompact")])
def test_after_compaction_the_hook_gives_the_brief_within_the_allowlist(
    alice, bob, agent, person, host, compacting
):
    bob.run("reserve", "a.py")
    bob.run("channel", "set-allowlist", "add", "alice")
    bob.run("channel", "enforce-allowlist", "on")
    asked(bob, "alice", "Which port?")
    asked(agent("stranger"), "bob", "Not for the model")
    for number in range(30):
        alice.api().send("bob", f"Report {number} " * 20, now=True)
    session = HostSession(bob, host)
    session("start")
    session("prompt")
    told = session(compacting, source="compact") + session("tool")
    assert len(told) < 2000
    assert ['you hold "a.py"' in told, "Which port?" in told, "Not for the model" in told] == [
        True,
        True,
        False,
    ]
    assert session("tool") == ""


def test_receipts_make_a_hook_neither_speak_nor_run_in_full(alice, bob):
    bob.run("init")
    bob.send("alice")
    alice.run("list")
    session = HostSession(bob)
    session("start")
    session.settle()
    alice.run("read")
    assert "pluggy" not in session.imports()
