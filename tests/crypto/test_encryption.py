"""Sealed mail: who can read it, and that nothing else leaves the workspace."""

import json
import os
import subprocess

import pytest

from ainbox._api import context_of
from ainbox._search import folders
from ainbox._search.api import search_in

from support import drop, finish, git, messages_in, program, repository
from support.crashes.stops import kills
from support.crypto import (
    SECRET,
    breaking,
    edit,
    files_holding,
    in_transit,
    keys_folder,
    lose_keys,
    with_keys,
)
from support.mcp_client import Client

SEND = ("send", "--now", "--to", "bob", "--subject", SECRET, "--body", f"The {SECRET}.")
MIB = 1024 * 1024


@pytest.fixture(autouse=True)
def keys(alice, bob):
    with_keys(alice, bob)


def test_only_ciphertext_is_stored_and_both_ends_read_plain_text(alice, bob, home):
    (sent,) = alice.api().send(
        "bob", SECRET, f"  会議 {SECRET}\r\n\n", fields={"ticket": SECRET}, encrypt=True
    )
    assert files_holding(SECRET, alice.folder) == []
    alice.run("sync")
    assert files_holding(SECRET, home) == []
    assert f"verified,encrypted  from alice: {SECRET}" in bob.run("list").out
    read = bob.json("read")
    assert (read["subject"], read["body"], read["fields"]) == (SECRET, sent.body, {"ticket": SECRET})
    assert (read["encrypted"], read["signature"]) == (True, "verified")
    assert "signature: verified\nencrypted: true\n" in bob.run("read", "--id", sent.id).out
    assert alice.json("thread", "--id", sent.id)[0]["body"] == sent.body
    assert files_holding(SECRET, home, alice.folder, bob.folder) == []
    for one in (alice, bob):
        assert [hit["id"] for hit in one.json("search", SECRET)] == [sent.id]
    assert files_holding(SECRET, home) == []


def test_the_age_program_opens_it_with_the_recipients_key_and_no_other(alice, bob, agent, exchange):
    with_keys(carol := agent("carol"))
    alice.run(*SEND, "--encrypt")
    armored = in_transit(exchange).read_text().split("---\n\n", 1)[1]

    def decrypt(one):
        command = [program("age"), "--decrypt", "--identity", one.json("keys", "init")["identity_file"]]
        return subprocess.run(command, input=armored, capture_output=True, text=True, check=False)

    assert f"subject: {SECRET}\n" in decrypt(bob).stdout
    assert decrypt(bob).stdout.endswith(f"\n\nThe {SECRET}.\n")
    assert decrypt(carol).returncode == 1


@pytest.mark.parametrize("scope", [("-g",), ()])
def test_the_setting_seals_without_the_flag(alice, home, scope):
    alice.run("config", *scope, "--set", "encrypt", "true")
    if scope:
        assert "still comes from" in alice.run("config", "--set", "encrypt", "false").err
    alice.run(*SEND)
    alice.run(
        "send", "--now", "--batch", "-", stdin=json.dumps({"to": "bob", "subject": SECRET, "encrypt": False})
    )
    alice.fails(5, "ask", *SEND[2:], "--timeout", 0)
    assert files_holding(SECRET, home, alice.folder) == []


def test_no_key_is_an_error_and_nobody_gets_anything(alice, agent, exchange):
    agent("carol").run("who")
    assert "'carol' has published no key" in alice.fails(3, *SEND, "--encrypt", "--to", "@all")
    batch = "".join(json.dumps({"to": name, "subject": "s"}) + "\n" for name in ("bob", "carol"))
    assert "Line 2: 'carol'" in alice.fails(3, "send", "--now", "--encrypt", "--batch", "-", stdin=batch)
    assert list((alice.box / "outbox").iterdir()) == messages_in(exchange) == []


@pytest.mark.parametrize(
    ("module", "source", "cause"),
    [
        ("pyrage", "raise ImportError('gone')", "needs the extra `crypto`"),
        ("nacl", "", "needs the extra `crypto`"),
        ("pyrage", "1 / 0", "is broken"),
    ],
)
def test_a_missing_or_broken_library_fails_the_operation(
    alice, bob, exchange, tmp_path, module, source, cause
):
    broken = breaking(tmp_path, module, source) | {"MAILBOX_DISABLE_PLUGINS": "all"}
    for arguments in (SEND, (*SEND, "--encrypt"), ("list",), ("sync",), ("keys", "list"), ("search", "x")):
        assert cause in alice.fails(1, *arguments, env=broken)
    assert alice.files("outbox") == messages_in(exchange) == []


def test_an_answer_to_sealed_mail_is_sealed_and_goes_to_no_newcomer(alice, bob, agent, home):
    with_keys(carol := agent("carol"), mallory := agent("mallory"))
    first = alice.json(*SEND, "--to", "carol", "--encrypt")[0]["id"]
    mallory.send("bob", "Me too", "--correlation-id", first)
    assert [m["to"] for m in bob.json("reply", "--all", "--id", first, "--body", SECRET)] == [
        "alice",
        "carol",
    ]
    bob.run("reply", "--id", first, "--body", SECRET)
    bob.api().send("alice", SECRET, in_reply_to=first, now=True)
    assert files_holding(SECRET, home) == []
    assert carol.subjects() == [SECRET, f"Re: {SECRET}"]


def test_a_sender_without_keys_can_seal_but_not_read_its_copy(alice, bob):
    lose_keys(alice)
    sent = alice.json(*SEND, "--encrypt")[0]["id"]
    assert "no keys" in alice.json("thread", "--id", sent)[0]["body"]
    read = bob.json("read")
    assert (read["subject"], read["signature"]) == (SECRET, "unsigned")


def test_a_key_is_the_same_send_only_with_the_same_choice(alice):
    first = alice.json(*SEND, "--encrypt", "--send-key", "k")
    assert alice.json(*SEND, "--encrypt", "--send-key", "k") == first
    alice.fails(4, *SEND, "--send-key", "k")


def test_notices_hold_no_plain_text(alice, bob):
    alice.run(*SEND, "--encrypt")
    bob.run("sync")
    assert [(notice.summary, notice.preview) for notice in bob.notices()] == [("(encrypted)", "")]


@pytest.mark.parametrize("place", ["outbox", "exchange", "inbox"])
def test_an_expiry_notice_arrives_and_holds_no_plain_text(alice, bob, home, exchange, place):
    alice.api().send("bob", SECRET, SECRET, expires_at="2099-01-01", encrypt=True, now=place != "outbox")
    if place == "inbox":
        assert bob.subjects() == [SECRET]
    (path,) = messages_in(
        {"outbox": alice.box / "outbox", "exchange": exchange, "inbox": bob.box / "inbox"}[place]
    )
    edit(path, "2099", "2020")
    for one in (alice, bob):
        one.run("sync")
    assert files_holding(SECRET, home) == []
    notice = alice.json("read", "--as", "dlq")
    assert (notice["subject"], "BEGIN AGE ENCRYPTED FILE" in notice["body"]) == ("Expired: (encrypted)", True)


def test_a_seal_is_not_opened_under_another_senders_name(alice, bob, exchange):
    sent = alice.json(*SEND, "--encrypt")[0]["id"]
    edit(in_transit(exchange), "from: alice", "from: mallory")
    result = bob.run("list")
    assert (result.out, "another header" in result.err) == ("No messages in inbox\n", True)
    bob.fails(1, "reply", "--id", sent, "--body", "?")


@pytest.mark.parametrize("body", ["", "nonsense", "-----BEGIN AGE ENCRYPTED FILE-----\nYWdl\n"])
def test_a_damaged_seal_stops_no_other_mail(alice, bob, exchange, body):
    drop(exchange, body=body, extra="encrypted: age\n")
    alice.send("bob")
    assert bob.subjects() == ["Hello"]
    assert len(bob.files("inbox")) == 2


def test_mail_that_cannot_be_opened_stays_unread_until_the_keys_are_back(alice, bob, tmp_path):
    alice.run(*SEND, "--encrypt")
    keys_folder(bob).rename(tmp_path / "backup")
    assert "no keys" in bob.run("read", status=1).err
    assert bob.json("search", SECRET) == []
    (tmp_path / "backup").rename(keys_folder(bob))
    assert len(bob.json("search", SECRET)) == 1
    assert bob.json("read")["subject"] == SECRET


def test_the_body_limit_is_that_of_plain_mail(alice, bob, exchange):
    body = "é" * (5 * MIB)
    assert "10 MiB" in alice.fails(3, *SEND[:-2], "--encrypt", stdin=body + "x")
    alice.send("bob", "s" * 60_000, "--encrypt", body=body)
    assert bob.json("read")["body"] == body + "\n"
    alice.send("bob", "s", "--encrypt", "--expires-at", "2020-01-01", body=body)
    assert len(alice.json("read", "--as", "dlq")["body"]) > 13 * MIB


def test_a_sealed_question_gets_a_sealed_answer(alice, bob, home):
    asking = alice.start("ask", *SEND[2:], "--encrypt", "--format", "json")
    question = bob.api().wait(timeout=100)
    assert "reply_expected: true" in bob.files("inbox")[0].read_text()
    bob.run("reply", "--id", question.id, "--body", SECRET)
    answer = finish(asking).json()
    assert (answer["body"], answer["encrypted"]) == (f"{SECRET}\n", True)
    assert files_holding(SECRET, home, alice.folder, bob.folder) == []


def test_hooks_leave_no_plain_text_outside_the_workspace(alice, bob, home):
    bob.run("init")
    alice.run(*SEND, "--encrypt")
    event = json.dumps({"session_id": "s1", "cwd": str(bob.folder), "hook_event_name": "PostToolUse"})
    told = bob.run("hook", "claude", "PostToolUse", stdin=event).out
    assert ("(encrypted)" in told, SECRET in told) == (True, False)
    assert files_holding(SECRET, home) == []


def test_the_setting_seals_what_was_queued_before_it_and_signs_nothing_new(alice, bob, home):
    alice.api().send("bob", SECRET)
    alice.api().send("bob", SECRET, expires_at="2020-01-01")
    alice.api().send("keyless", SECRET)
    drop(alice.box / "outbox", subject=SECRET)
    alice.run("send", "--as", "carol", *SEND[2:])
    alice.run("config", "--set", "encrypt", "true")
    result = alice.run("sync")
    assert "no key" in result.err
    assert "sync as 'carol'" in result.err
    alice.run("sync", "--as", "carol")
    assert files_holding(SECRET, home) == []
    assert len(alice.files("outbox")) == 1
    assert [(one["subject"], one["signature"], one["encrypted"]) for one in bob.json("read", "--all")] == [
        (SECRET, signature, True) for signature in ("unsigned", "verified", "unsigned")
    ]


@pytest.mark.posix
def test_a_push_that_is_killed_while_it_seals_leaks_and_doubles_nothing(alice, home):
    alice.api().send("alice", SECRET)
    alice.run("config", "--set", "encrypt", "true")
    for _ in kills(alice, "sync", "--push-only"):
        assert files_holding(SECRET, home) == []
        mailbox = alice.api()
        mailbox.sync()
        assert ([one.subject for one in mailbox.list()], alice.files("outbox")) == ([SECRET], [])


def test_the_setting_holds_in_a_worktree_and_for_a_server_that_was_started_before(
    alice, agent, home, tmp_path
):
    git(repository(alice.folder), "worktree", "add", tmp_path / "linked")
    alice.run("init")
    server = Client(alice)
    drop(alice.box, "encrypt: true\n", name="config.yaml")
    server.call("send", to="bob", subject=SECRET)
    agent("alice", folder=tmp_path / "linked").run(*SEND)
    assert len(messages_in(home / ".mailbox" / "shared" / "outbox")) == 2
    assert files_holding(SECRET, home) == []


@pytest.mark.parametrize("kind", ["asks for it", "as read prints it", "as it is stored"])
def test_a_draft_is_sealed_if_it_asks_for_that_or_was_sealed(alice, bob, home, kind):
    alice.run(*SEND, "--encrypt")
    texts = {
        "asks for it": f"---\nto: bob\nsubject: {SECRET}\nEncrypt: yes\n---\nThe {SECRET}.",
        "as read prints it": bob.run("read").out,
        "as it is stored": alice.files("sent")[0].read_text(),
    }
    alice.run("send", "--now", "--draft", drop(alice.folder, texts[kind]))
    assert files_holding(SECRET, home) == []
    message = bob.json("read")
    assert (message["subject"], message["body"], message["fields"]) == (SECRET, f"The {SECRET}.\n", {})


def test_a_draft_with_a_mistyped_switch_is_not_sent(alice):
    draft = drop(alice.folder, "---\nto: bob\nsubject: s\nencrypt: ture\n---\n")
    assert "true or false" in alice.fails(3, "send", "--draft", draft)


def test_the_reply_tool_seals_an_answer_that_names_only_the_thread(alice, bob, home):
    question = alice.send("bob", SECRET, "--encrypt")
    bob.run("read")
    Client(bob).call("reply", to="alice", subject=f"Re: {SECRET}", body=SECRET, correlation_id=question)
    assert files_holding(SECRET, home) == []
    assert alice.subjects() == [f"Re: {SECRET}"]


@pytest.mark.posix
def test_every_search_index_of_opened_mail_is_private_and_in_the_workspace(alice, bob, home):
    alice.run(*SEND, "--encrypt")
    (hit,) = bob.json("search", SECRET, preexec_fn=lambda: os.umask(0))
    assert hit.items() >= bob.json("list")[0].items() - {("expires_at", None)}
    sources = folders.sources(context_of(bob.api()))
    assert len(search_in(bob.api(), sources, SECRET, index="team", limit=5).hits) == 1
    assert files_holding(SECRET, home) == []
    assert [path.stat().st_mode & 0o777 for path in files_holding(SECRET, bob.folder)] == [0o600, 0o600]
