"""No header field that a user can write changes how mail is sealed, checked or announced."""

import pytest

from support import drop, letter, messages_in, obeying_permissions
from support.crypto import SECRET, edit, files_holding, in_transit, keys_folder, require_signed, with_keys


def encrypt(one):
    one.run("config", "--set", "encrypt", "true")


@pytest.mark.parametrize("way", ["draft", "api", "outbox"])
def test_mail_that_calls_itself_an_invitation_is_sealed(alice, bob, home, way):
    with_keys(alice, bob)
    content = letter(body=SECRET, extra="message_type: invitation\n")
    if way == "draft":
        alice.run("send", "--draft", drop(alice.box / "draft", content))
    elif way == "api":
        alice.api().send("bob", "Hello", SECRET, fields={"message_type": "invitation"})
    else:
        drop(alice.box / "outbox", content)
    encrypt(alice)
    alice.run("sync")
    assert files_holding(SECRET, home) == []
    assert bob.json("read")["body"].strip() == SECRET


def test_a_real_invitation_reaches_a_voter_without_keys_unless_it_was_edited(alice, bob, home, exchange):
    with_keys(alice)
    encrypt(alice)
    exchange.parent.mkdir(parents=True, exist_ok=True)
    exchange.write_text("Nothing can be pushed while this is a file.")
    voters = ("--participant", "bob", "--participant", "carol")
    alice.run("create-poll", "--question", "Lunch?", "--option", "yes", "--option", "no", *voters)
    _, to_carol = alice.files("outbox")
    edit(to_carol, "Lunch?", SECRET)
    exchange.unlink()
    assert "no key" in alice.run("sync").err
    assert files_holding(SECRET, home) == []
    assert "Lunch?" in bob.json("read")["subject"]


@pytest.mark.parametrize("where", ["subject", "field", "body", "whole"])
def test_the_field_encrypted_does_not_make_plain_text_pass_for_sealed(alice, bob, home, where):
    with_keys(alice, bob)
    encrypt(alice)
    if where == "whole":
        drop(alice.box / "outbox", subject="(encrypted)", body=SECRET, extra="encrypted: age\n")
    else:
        alice.api().send("bob", "Hello")
        old, new = {
            "subject": ("(encrypted)", SECRET),
            "field": ("encrypted: age", f"encrypted: age\nnote: {SECRET}"),
            "body": ("-----BEGIN", f"{SECRET}\n-----BEGIN"),
        }[where]
        edit(alice.files("outbox")[0], old, new)
    alice.run("sync")
    assert files_holding(SECRET, home) == []
    assert SECRET in bob.run("read").out


def test_reply_expected_carries_no_text_outside_the_seal(alice, bob, home):
    with_keys(alice, bob)
    alice.api().send("bob", "Hello", fields={"reply_expected": SECRET}, encrypt=True, now=True)
    assert files_holding(SECRET, home) == []


@pytest.mark.parametrize("name", ["mailbox-expiry", "mailbox-ballots"])
def test_no_agent_sends_in_a_name_of_ainbox(alice, exchange, name):
    assert "Only AInbox" in alice.fails(3, "--as", name, "send", "--to", "dlq", "--subject", "s")
    forged = letter(to="dlq", extra="message_type: expired\ncreated_by: dlq\n")
    drop(alice.box / "outbox", forged.replace("from: alice", f"from: {name}"))
    assert "only AInbox" in alice.run("sync").err
    assert (len(alice.files("outbox")), messages_in(exchange)) == (1, [])


def test_an_agents_mail_is_no_expiry_notice(alice, agent):
    sent = alice.api().send("dlq", "Hello", fields={"message_type": "expired"}, now=True)[0]
    dlq = agent("dlq")
    dlq.run("sync")
    assert dlq.json("reply", "--id", sent.id, "--body", "Yes")[0]["to"] == "alice"


def test_plain_mail_that_expires_in_an_inbox_is_quoted_sealed_or_stays(bob, home, exchange):
    drop(bob.box / "inbox", subject=SECRET, body=SECRET, extra="expires_at: 2020-01-01\n")
    encrypt(bob)
    assert "no key" in bob.run("list").err
    assert (len(bob.files("inbox")), messages_in(exchange)) == (1, [])
    with_keys(bob)
    bob.run("list")
    assert "BEGIN AGE" in in_transit(exchange).read_text()
    assert (bob.files("inbox"), files_holding(SECRET, home)) == ([], [])


def test_resend_puts_no_plain_text_back(alice, bob, home):
    with_keys(alice, bob)
    sent = alice.send("bob", SECRET)
    bob.run("read")
    encrypt(alice)
    assert "--draft" in alice.fails(4, "resend", "--id", sent)
    assert files_holding(SECRET, home) == []


def test_a_mailbox_from_before_the_setting_pushes_nothing_plain(alice, bob, home):
    with_keys(alice, bob)
    mailbox = alice.api()
    mailbox.send("bob", "before", now=True)
    encrypt(alice)
    mailbox.send("bob", SECRET, now=True)
    assert files_holding(SECRET, home) == []
    assert bob.subjects() == ["before", SECRET]


def test_an_answer_to_sealed_mail_that_cannot_be_shown_is_sealed(alice, bob, home):
    with_keys(alice, bob)
    asked = alice.send("bob", "Hello", "--encrypt")
    bob.run("sync")
    edit(bob.files("inbox")[0], "received_at:", "expires_at: 2020-01-01\nreceived_at:")
    draft = drop(bob.box / "draft", to="alice", body=SECRET, extra=f"in_reply_to: {asked}\n")
    bob.run("send", "--now", "--draft", draft)
    assert files_holding(SECRET, home) == []


@pytest.mark.posix
def test_a_pin_that_is_a_broken_link_lets_no_other_key_in(alice, bob, home):
    with_keys(alice, bob)
    require_signed(home)
    alice.send("bob", "Hello", "--encrypt")
    for pin in keys_folder(alice).parent.parent.glob("pins/*/bob.json"):
        pin.unlink()
        pin.symlink_to("nowhere")
    assert "damaged" in alice.fails(4, "send", "--encrypt", "--to", "bob", "--subject", "s")


@pytest.mark.posix
def test_keys_that_cannot_be_reached_are_not_taken_for_none(alice):
    with_keys(alice)
    keys_folder(alice).parent.chmod(0)
    try:
        alice.fails(1, "send", "--to", "bob", "--subject", "s", preexec_fn=obeying_permissions)
    finally:
        keys_folder(alice).parent.chmod(0o700)
    assert alice.files("outbox") == []
