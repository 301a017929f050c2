"""`mailbox channel`."""

import pytest
import yaml

from support import finish

DEFAULTS = {
    "enabled": True,
    "pollIntervalMs": 2000,
    "autoSyncIntervalMs": 0,
    "allowlistEnforced": False,
    "allowlist": [],
}


@pytest.fixture
def settings(home):
    (home / ".mailbox").mkdir()
    return home / ".mailbox" / "channel-config.yaml"


def test_each_change_is_stored_under_the_keys_of_0_2(bob, settings):
    assert bob.json("channel", "show") == DEFAULTS
    for change in ("disable", "set-poll-interval 250", "set-auto-sync 5000", "enforce-allowlist on"):
        bob.run("channel", *change.split())
    bob.run("channel", "set-allowlist", "add", "alice", "007", 'x]: "y" #z', "eve")
    bob.run("channel", "set-allowlist", "remove", "eve")
    changed = dict(zip(DEFAULTS, (False, 250, 5000, True, ["alice", "007", 'x]: "y" #z']), strict=True))
    assert yaml.safe_load(settings.read_text()) == bob.json("channel", "show") == changed
    assert yaml.safe_load(bob.run("channel", "show").out) == changed
    bob.run("channel", "reset")
    assert yaml.safe_load(settings.read_text()) == DEFAULTS


@pytest.mark.parametrize("listed", ["\n  - alice\n  - eve", "\n- alice\n- eve", " [\n  alice,\n  eve\n]"])
def test_a_change_keeps_the_rest_of_the_file(bob, settings, listed):
    settings.write_text(f"# Mine\nallowlist:{listed}\nlater: 1  # Kept\nallowlist_enforced: no\n")
    bob.run("channel", "set-allowlist", "remove", "eve")
    bob.run("channel", "enforce-allowlist", "on")
    assert (
        settings.read_text() == '# Mine\nallowlist: ["alice"]\nlater: 1  # Kept\nallowlist_enforced: true\n'
    )


@pytest.mark.parametrize(
    "change",
    [
        "set-poll-interval 249",
        "set-poll-interval 60001",
        "set-poll-interval fast",
        "set-auto-sync -1",
        "enforce-allowlist maybe",
        "set-allowlist add @all",
    ],
)
def test_a_bad_value_changes_nothing(bob, settings, change):
    bob.fails(3, "channel", *change.split())
    assert not settings.exists()


def test_names_added_at_once_are_all_kept(bob):
    names = [f"agent-{number}" for number in range(6)]
    for process in [bob.start("channel", "set-allowlist", "add", name) for name in names]:
        assert finish(process).status == 0
    assert sorted(bob.json("channel", "show")["allowlist"]) == names


def test_status_says_why_nothing_would_be_pushed(bob):
    assert "not in this folder" in bob.run("channel").out
    bob.run("init")
    assert bob.json("channel", "status")["pushing"]
    assert "enforced and empty" in bob.run("channel", "enforce-allowlist", "on").err
    bob.run("channel", "disable")
    assert "Channel: off" in bob.run("channel", "status").out


def test_a_faulty_or_misspelled_setting_is_named(bob, settings):
    settings.write_text("pollIntervalMs: 5\nalowlistEnforced: true\n")
    assert "pollIntervalMs" in bob.fails(3, "channel", "show")
    assert "pollIntervalMs" in bob.run("doctor", status=1).out
    assert "Did you mean allowlistEnforced" in bob.run("channel", "set-poll-interval", "500").err
