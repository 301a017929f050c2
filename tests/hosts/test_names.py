"""Several sessions and subagents in one folder, each with a mailbox of its own."""

import os
import subprocess
import sys

import pytest

from ainbox._api import trusted_mailbox

from support.hooks import HostSession


@pytest.mark.parametrize("host", ["claude", "copilot"])
def test_a_second_session_is_told_and_takes_a_name_of_its_own(alice, bob, host):
    bob.run("init")
    first, second = HostSession(bob), HostSession(bob, host, "session-2")
    assert "Another session" not in first("start")
    assert "Another session in this folder has taken that name" in second("start")
    assert "--force" in second.shell("name", "bob", status=4).err
    second.settle()
    assert second.shell("name", "tester").out == "Agent ID: tester\n"
    alice.send("bob", "One")
    alice.send("tester", "Two")
    assert [("One" in text, "Two" in text) for text in (first("tool"), second("tool"))] == [
        (True, False),
        (False, True),
    ]
    assert "subject: Two" in second.shell("read").out
    assert first.shell("name").out == "Agent ID: bob\n"


def test_a_name_is_free_once_its_session_has_ended_and_returns_with_it(bob):
    first, second = HostSession(bob), HostSession(bob, id="session-2")
    first.shell("name", "tester")
    second.shell("name", "tester", status=4)
    first("end")
    second.shell("name", "tester")
    resumed = first("start", source="resume")
    assert '"tester". Another session' in resumed
    first.shell("name", "tester", "--force")


@pytest.mark.posix
def test_a_host_that_was_killed_holds_no_name(bob):
    bob.run("init")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as host:
        HostSession(bob, env={"CLAUDE_PID": host.pid})("start")
        HostSession(bob, id="session-2").shell("name", "bob", status=4)
        host.kill()
    HostSession(bob, id="session-2").shell("name", "bob")


def test_the_name_outlasts_clearing_the_conversation(bob):
    before, after = HostSession(bob), HostSession(bob, id="session-2")
    before.shell("name", "tester")
    before("end", reason="clear")
    assert '"tester". Mail is' in after("start", source="clear")
    after.shell("name", "renamed")
    assert trusted_mailbox(str(bob.folder), before.id, on_warning=print).agent == "renamed"


def test_a_host_started_by_another_has_its_own_name(bob):
    outer = HostSession(bob)
    inner = HostSession(bob, "copilot", "session-2", env={"CLAUDE_CODE_SESSION_ID": outer.id})
    outer("start")
    inner("start")
    outer.shell("name", "outer")
    inner.shell("name", "inner")
    assert outer.shell("name").out == "Agent ID: outer\n"
    assert '"inner"' in inner("start")


def test_what_cannot_be_a_sessions_name(bob):
    assert "config --set agent_id" in bob.fails(2, "name", "tester")
    for name in ("a,b", "", "dlq"):
        HostSession(bob).shell("name", name, status=3)
    overridden = HostSession(bob, env={"MAILBOX_AGENT_ID": "set"}).shell("name", "tester")
    assert "MAILBOX_AGENT_ID comes before" in overridden.err


@pytest.mark.parametrize("host", ["claude", "copilot"])
def test_a_subagent_hears_only_of_mail_to_the_name_that_it_uses(alice, bob, host):
    bob.run("init")
    parent, child = HostSession(bob, host), HostSession(bob, host, subagent="agent-123456")
    assert "`--as helper-123456`" in child("subagent")
    alice.send("bob", "For the parent")
    alice.send("my helper", "For the child")
    bob.send("alice", "Not to be taken")
    child.settle()
    assert child("tool", command="mailbox --as alice who; mailbox --as bob who") == ""
    child.settle()
    bob.run("--as", "my helper", "who")
    news = child("tool", command="cd . && mailbox who --as 'my helper'")
    assert "For the child" in news
    assert " --body TEXT --as 'my helper'`" in news
    assert "For the parent" not in news + child("stop")
    assert "For the parent" in parent("tool")
    assert alice.subjects() == ["Not to be taken"]


def test_a_subagent_in_a_run_hears_of_it_and_takes_nobodys_mail(alice, bob):
    bob.send("alice", "Not to be taken")
    alice.run("who")
    bob.run("--run", "job", "run-create", "--label", "Job")
    task = bob.run("--run", "job", "assign", "--to", "alice", "--send-key", "1", stdin="Write it.").json()
    accept = ("--run", "job", "--as", "alice", "accept", "--id", task["data"]["message"]["id"])
    bob.run(*accept)
    child = HostSession(bob, subagent="agent-1")
    child("tool", command=f"/opt/bin/mailbox {' '.join(accept)}")
    child.settle()
    bob.run(
        "--run", "job", "send", "--to", "alice", "--type", "message", "--send-key", "2", stdin="Use tabs."
    )
    assert "Use tabs." in child("tool")
    assert alice.subjects() == ["Not to be taken"]


def test_what_is_known_of_a_session_goes_after_a_month(bob, home):
    old, new = HostSession(bob, id="old"), HostSession(bob, id="new")
    old.shell("name", "tester")
    old("start")

    def traces():
        return [path for top in (home / ".mailbox", bob.box) for path in top.glob("state/*/*old.*")]

    assert len(traces()) >= 3
    for path in traces():
        os.utime(path, (0, 0))
    new("start")
    new.shell("name", "tester")
    assert traces() == []
