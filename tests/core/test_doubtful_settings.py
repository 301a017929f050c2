"""A settings file that is in doubt never turns a protection off."""

import os

import pytest

from ainbox._core.config import allowlist
from ainbox._core.config.settings import REQUIRE_SIGNED, HookSettings, Settings

from support import drop, obeying_permissions

SEND = ("send", "--now", "--to", "bob", "--subject", "s")
FAULTS = [
    "{key}: true\nother: [a]\n{key}: false\n",
    "{key}: true\nother:\n  - a\n'{key}': false\n",
    "{{{key}: true, {key}: false}}\n",
    "{key}: true\nother: [a]\n---\n{key}: false\n",
    "{key}: ture\n",
    "{key}: [true]\n",
    "{key} = true\n",
    "{key}s: true\n",
    "security:\n  {key}: true\n",
    "[{key}]: true\n",
    "\0\0\0\0",
]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("key", "command"), [("encrypt", SEND), ("require_signed", ("list",))])
def test_a_fault_in_the_config_stops_the_mail(alice, home, key, command, fault):
    path = drop(home / ".mailbox", fault.format(key=key), name="config.yaml")
    assert str(path) in alice.fails(3, *command)
    assert alice.files("outbox") + alice.files("sent") == []


@pytest.mark.parametrize("fault", [*FAULTS, "enforce-allowlist: on\n", "{key}:\n"])
def test_a_fault_in_the_channels_settings_admits_nobody(alice, home, fault):
    path = drop(home / ".mailbox", fault.format(key="allowlistEnforced"), name="channel-config.yaml")
    assert not allowlist.admission(lambda warning: None)("mallory")
    assert str(path) in alice.fails(3, "channel", "show")


@pytest.mark.parametrize("other", ["", "other: [a]\n"])
@pytest.mark.parametrize("typed", ["encrypt:true\n", "encrypt:\ttrue\n", "encrypt: true\nencrypt: true\n"])
def test_a_list_changes_nothing_about_the_other_lines(alice, typed, other):
    drop(alice.box, typed + other, name="config.yaml")
    assert alice.json("config")["encrypt"] is True


def test_an_edit_counts_though_it_keeps_the_size_and_the_time(alice):
    path = drop(alice.box, "encrypt: off\n", name="config.yaml")
    before = path.stat()
    assert alice.json("config")["encrypt"] is False
    path.write_text("encrypt: yes\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert alice.json("config")["encrypt"] is True


@pytest.mark.posix
def test_a_config_that_is_a_broken_link_is_not_an_empty_one(alice, home):
    (home / ".mailbox").mkdir(exist_ok=True)
    (home / ".mailbox" / "config.yaml").symlink_to(home / "dotfiles" / "config.yaml")
    assert "leads nowhere" in alice.fails(3, *SEND)


@pytest.mark.posix
def test_a_mailbox_that_cannot_be_opened_is_not_passed_over(alice):
    drop(alice.box, "encrypt: true\n", name="config.yaml")
    (alice.folder / "src").mkdir()
    alice.box.chmod(0)
    try:
        alice.fails(1, *SEND, cwd=alice.folder / "src", preexec_fn=obeying_permissions)
    finally:
        alice.box.chmod(0o700)


def test_a_hook_in_the_home_folder_still_requires_signatures(home):
    drop(home / ".mailbox", "require_signed: true\n", name="config.yaml")
    assert Settings(str(home), from_hook=HookSettings({}, None)).get(REQUIRE_SIGNED)
