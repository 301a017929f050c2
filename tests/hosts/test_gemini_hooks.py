"""Gemini's hooks, in what a headless session does not reach. This process stands for the host."""

import os

import pytest

from support.hooks import HostSession

pytestmark = pytest.mark.posix


def session(one, id="session-1", **env):
    return HostSession(one, "gemini", id, env={"AINBOX_HOST_PID": os.getpid(), **env})


def test_the_name_outlasts_clearing_and_is_told_again_after_compressing(bob):
    before, after = session(bob), session(bob, "session-2")
    before("start")
    before.shell("name", "tester")
    before("end", reason="clear")
    assert after("start", source="clear") == ""
    assert '"tester". Mail is' in after("prompt")
    assert after("prompt") == ""
    after.shell("name", "renamed")
    assert bob.run("name").out == "Agent ID: bob\n"
    after("PreCompress", trigger="manual")
    assert 'your mailbox name is "renamed"' in after("prompt")


def test_notices_wait_for_the_last_subagent_or_the_next_turn(alice, bob):
    bob.run("list")
    parent = session(bob)
    delegating = {"tool_name": "invoke_agent"}
    for _ in range(2):
        parent.hook("subagent", **delegating)
    alice.send("bob", "One")
    parent.settle()
    assert parent("tool", **delegating) == parent("tool") == ""
    assert '"One"' in parent("tool", **delegating)

    parent.hook("subagent", **delegating)
    alice.send("bob", "Two")
    assert '"Two"' in parent("prompt")


def test_an_agent_that_would_not_find_the_command_is_told_where_it_is(bob, home, tmp_path):
    bob.run("init", "-g", env={"PATH": tmp_path})
    shim = home / ".local" / "share" / "ainbox" / "agent-bin"
    lost, at_home = session(bob, PATH=tmp_path), session(bob, "session-2", PATH=shim)
    assert f"run it as {shim / 'mailbox'}." in lost("start") + lost("prompt")
    assert "PATH" not in at_home("start") + at_home("prompt")
