"""Where hooks and the MCP server may act, and under which settings."""

import pytest

from ainbox import StorageError
from ainbox._api import context_of, trusted_mailbox
from ainbox._core.config import host_sessions

from support import drop


def unasked(one, host_session=None):
    return trusted_mailbox(str(one.folder), host_session, on_warning=lambda text: None)


def test_only_an_explicit_command_opens_a_workspace(bob):
    drop(bob.box / "inbox")
    bob.run("config", "--list")
    assert unasked(bob) is None
    bob.run("--as", "carol", "list")
    assert unasked(bob).agent == "bob"


def test_a_config_that_changed_since_counts_after_the_next_command(bob, home):
    bob.run("config", "--set", "agent_id", "robert")
    (bob.box / "config.yaml").write_text("agent_id: alice\nshared_mailbox_path: elsewhere\n")
    unasked(bob).sync()
    assert unasked(bob).agent == "robert"
    assert context_of(unasked(bob)).exchange.location == str(home / ".mailbox")
    bob.run("list")
    assert unasked(bob).agent == "alice"
    assert context_of(unasked(bob)).exchange.location == str(bob.folder / "elsewhere")


@pytest.mark.posix
@pytest.mark.parametrize("link", ["", "inbox", "sent", "outbox/x.md", "state/locks", "cache/reported"])
def test_a_link_out_of_the_workspace_is_refused(bob, home, link):
    bob.run("list")
    (bob.box / link).parent.mkdir(parents=True, exist_ok=True)
    (bob.box / link).symlink_to(home)
    with pytest.raises(StorageError, match="leaves the workspace"):
        unasked(bob)


def test_a_bound_name_comes_after_the_variable_and_before_the_config(bob):
    bob.run("config", "--set", "agent_id", "robert")
    host_sessions.bind(str(bob.folder), "one", "bound")
    inside = {"CLAUDE_CODE_SESSION_ID": "one"}
    assert bob.json("config", env=inside)["agent_id"] == unasked(bob, "one").agent == "bound"
    assert bob.json("config", env={**inside, "MAILBOX_AGENT_ID": "set"})["agent_id"] == "set"
    assert bob.json("config", env={"CLAUDE_CODE_SESSION_ID": "two"})["agent_id"] == "robert"


def test_damage_that_only_a_hook_saw_is_still_reported(bob):
    bob.run("init")
    drop(bob.box / "inbox", "no header")
    unasked(bob).sync()
    assert "Skipped" in bob.run("list").err
