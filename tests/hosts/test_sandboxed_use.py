"""A command that cannot write to the home folder, as in Codex's sandbox, and the hook after it."""

import pytest

from support import drop, read_only
from support.hooks import HostSession

pytestmark = pytest.mark.linux


def sandboxed(session, home, *arguments):
    with read_only(home) as bound:
        return session.shell(*arguments, **bound)


def test_the_next_hook_follows_a_change_of_name_and_team(alice, bob, home):
    alice.run("init", "--team", "blue")
    session = HostSession(bob, "codex")
    session.settle()
    sandboxed(session, home, "config", "--set", "agent_id", "robert")
    sandboxed(session, home, "init", "--team", "blue")
    alice.send("robert", "In the team")
    assert "In the team" in session("tool")


def test_it_cannot_aim_hooks_at_an_exchange_of_its_own(bob, home):
    session = HostSession(bob, "codex")
    sandboxed(session, home, "config", "--set", "shared_mailbox_path", home / "elsewhere")
    sandboxed(session, home, "send", "--to", "alice", "--subject", "Hi", "--body", "Hi.")
    assert session("tool") == ""
    assert not (home / "elsewhere").exists()
    assert len(bob.files("outbox")) == 1


def test_a_wait_that_could_never_end_names_the_tool_at_once(alice, bob, home):
    alice.send("bob", "Pulled")
    bob.run("sync")
    with read_only(home) as bound:
        assert "Pulled" in bob.run("wait", **bound).out
        assert "use the MCP tool `wait`" in bob.fails(6, "wait", "--from", "carol", **bound)


def test_another_sessions_request_opens_nothing(bob, home):
    sandboxed(HostSession(bob, "codex", "earlier"), home, "list")
    drop(bob.box / "inbox")
    assert HostSession(bob, "codex")("start") == ""
    assert "Hello" in HostSession(bob, "codex", "earlier")("tool")
