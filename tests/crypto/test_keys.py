"""Making, pinning, trusting and rotating keys."""

import os
import stat
from pathlib import Path

import platformdirs
import pytest

from support import finish, messages_in
from support.crashes.stops import kills
from support.crypto import edit, edit_record, files_holding, keys_folder, lose_keys, require_signed, with_keys

SEAL = ("send", "--now", "--to", "bob", "--subject", "s", "--body", "b", "--encrypt")


def states(one):
    return {entry["name"]: entry["state"] for entry in one.json("keys", "list")["keys"]}


def card_of(name, exchange):
    return exchange.parent / "records" / "keys" / f"{name}.json"


def test_init_keeps_the_private_keys_with_the_user_and_can_be_repeated(alice, home):
    made = alice.json("keys", "init")
    assert Path(made["identity_file"]).is_relative_to(platformdirs.user_data_dir("ainbox", False))
    assert files_holding("AGE-SECRET-KEY", home, alice.folder) == [Path(made["identity_file"])]
    assert files_holding(made["age_recipient"], home / ".mailbox" / "shared")
    assert alice.json("keys", "init") == made


@pytest.mark.posix
def test_only_the_owner_can_read_them_and_doctor_sees_to_that(alice, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    def modes():
        return [
            stat.S_IMODE(path.stat().st_mode) for path in (keys_folder(alice), *keys_folder(alice).iterdir())
        ]

    for verb in ("init", "rotate"):
        alice.run("keys", verb, preexec_fn=lambda: os.umask(0))
        assert modes() == [0o700, 0o600, 0o600]
    (keys_folder(alice) / "age.txt").chmod(0o644)
    assert "others can open" in alice.run("doctor", status=None).out
    alice.run("doctor", "--fix", status=None)
    assert modes() == [0o700, 0o600, 0o600]


def test_inits_at_once_make_one_pair(alice):
    results = [finish(process) for process in [alice.start("keys", "init") for _ in range(4)]]
    assert len(set(results)) == 1
    assert results[0].status == 0


def test_init_takes_over_no_published_name(bob):
    with_keys(bob)
    lose_keys(bob)
    assert "keys rotate" in bob.fails(4, "keys", "init")
    assert not keys_folder(bob).exists()
    bob.run("keys", "rotate")
    assert states(bob) == {"bob": "own"}


def test_a_key_is_pinned_on_first_use_and_a_changed_one_is_refused_until_trusted(alice, bob):
    with_keys(alice, bob)
    assert states(alice) == states(alice) == {"alice": "own", "bob": "new"}
    alice.run(*SEAL)
    assert states(alice)["bob"] == "pinned"
    fingerprint = bob.json("keys", "rotate")["fingerprint"]
    assert "keys trust bob" in alice.fails(4, *SEAL)
    assert f"the exchange has another: {fingerprint}" in alice.run("keys", "list").out
    alice.fails(3, "keys", "trust", "bob", "--fingerprint", "")
    alice.fails(1, "keys", "trust", "nobody")
    assert states(alice)["bob"] == "changed"
    alice.run("keys", "trust", "bob", "--fingerprint", fingerprint.upper().replace("-", " "))
    alice.run(*SEAL)
    assert [message["body"] for message in bob.json("read", "--all")] == ["b\n", "b\n"]


def test_mail_under_a_new_key_waits_aside_until_it_is_trusted_and_older_mail_stays_valid(alice, bob, home):
    with_keys(alice, bob)
    require_signed(home)
    alice.send("bob", "before")
    assert bob.subjects() == ["before"]
    alice.run("keys", "rotate")
    alice.send("bob", "after")
    assert "has changed" in bob.run("sync").err
    assert bob.subjects() == ["before"]
    assert bob.json("keys", "trust", "alice")["restored"] == 1
    assert bob.subjects() == ["before", "after"]
    assert bob.json("keys", "list")["set_aside"] == []


def test_a_revoked_key_vouches_for_nothing(alice, bob):
    with_keys(alice, bob)
    alice.run(*SEAL)
    alice.run("keys", "rotate", "--revoke")
    assert bob.json("read")["signature"] == "invalid"


def test_a_former_key_signs_nothing_later(alice, bob):
    with_keys(alice, bob)
    alice.send("bob")
    alice.run("keys", "rotate")
    assert bob.json("list")[0]["signature"] == "verified"
    edit(keys_folder(alice) / "signing.json", '": "20', '": "19')
    alice.run("keys", "init")
    bob.run("keys", "trust", "alice")
    assert bob.json("list")[0]["signature"] == "invalid"


@pytest.mark.parametrize("key", ["age_recipient", "former", "name"])
def test_a_card_that_was_altered_is_never_pinned(alice, bob, exchange, key):
    with_keys(bob)
    other = alice.json("keys", "init")
    values = {**other, "former": {other["signing_key"]: "2099-01-01"}}
    edit_record(card_of("bob", exchange), lambda card: card.update({key: values[key]}))
    assert "unusable" in alice.fails(4, *SEAL)
    alice.fails(4, "keys", "trust", "bob")
    assert states(alice)["bob"] == "damaged"
    bob.run("keys", "init")
    alice.run(*SEAL)


def test_a_pin_outlasts_the_card_and_a_damaged_pin_lets_no_key_in(alice, bob, home, exchange):
    with_keys(bob)
    alice.run(*SEAL)
    card_of("bob", exchange).unlink()
    alice.run(*SEAL)
    assert states(alice) == {"bob": "pinned"}
    bob.send("alice")
    assert card_of("bob", exchange).exists()
    (pin,) = keys_folder(bob).parent.parent.glob("pins/*/bob.json")
    pin.write_text("")
    assert "damaged" in alice.fails(4, *SEAL)
    assert alice.json("list")[0]["signature"] == "invalid"
    alice.run("keys", "trust", "bob")
    alice.run(*SEAL)


@pytest.mark.parametrize(
    ("name", "content"), [("age.txt", ""), ("age.txt", "AGE-SECRET-KEY-1"), ("signing.json", "[]")]
)
def test_a_damaged_key_file_sends_nothing_and_is_not_replaced(alice, exchange, name, content):
    with_keys(alice)
    (keys_folder(alice) / name).write_text(content)
    for arguments in (
        ("send", "--now", "--to", "alice", "--subject", "s"),
        ("keys", "init"),
        ("keys", "rotate"),
    ):
        assert f"{name} is damaged" in alice.fails(1, *arguments)
    assert alice.files("outbox") == messages_in(exchange) == []
    assert (keys_folder(alice) / name).read_text() == content


@pytest.mark.posix
def test_a_killed_rotation_loses_no_key(alice, bob):
    with_keys(alice, bob)
    alice.run(*SEAL)
    for _ in kills(bob, "keys", "rotate"):
        with_keys(bob)
        assert bob.api().read().body == "b\n"


@pytest.mark.posix
def test_pins_hold_when_the_exchange_becomes_a_link_and_under_its_other_name(
    alice, bob, tmp_path, monkeypatch
):
    root, moved = tmp_path / "root", tmp_path / "moved"
    monkeypatch.setenv("MAILBOX_SHARED", str(root))
    with_keys(alice, bob)
    alice.run(*SEAL)
    root.rename(moved)
    root.symlink_to(moved)
    lose_keys(bob)
    bob.run("keys", "rotate")
    for spelling in (root, moved):
        assert "has changed" in alice.fails(4, *SEAL, env={"MAILBOX_SHARED": spelling})
    alice.run("keys", "trust", "bob")
    alice.run(*SEAL, env={"MAILBOX_SHARED": moved})
