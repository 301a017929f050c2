"""Sending, syncing and reading, as scripts see them."""

import os
import re
import sys
import time
from pathlib import Path

import pytest

from support import drop, letter, messages_in


def test_a_message_goes_from_outbox_to_exchange_to_inbox_to_archive(alice, bob, exchange):
    created = alice.run(
        "send", "--to", "bob", "--subject", "Ready", "--body", "Done.", "--correlation-id", "t"
    ).out
    (queued,) = alice.files("outbox")
    assert created == f"Message created: {queued}\nTo bob: queued.\n"
    message_id = re.fullmatch(r"\d{8}T\d{6}Z_([0-9a-f]{8}-[0-9a-f]{4})\.md", queued.name)[1]

    assert alice.run("sync").out == "Sync complete: 1 pushed, 0 pulled\n"
    assert alice.files("outbox") == []
    assert alice.files("sent")[0].read_bytes() == (exchange / queued.name).read_bytes()

    assert bob.run("sync").out == "Sync complete: 0 pushed, 1 pulled\n"
    assert messages_in(exchange) == []
    (listed,) = bob.json("list")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", listed.pop("sent_at"))
    expected = {"from": "alice", "to": "bob", "subject": "Ready", "correlation_id": "t", "expires_at": None}
    assert listed == {"id": message_id, **expected}

    printed = bob.run("read").out
    assert printed == (bob.box / "archive" / queued.name).read_bytes().decode()
    assert re.search(r"received_at: \d.*\nread_at: \d.*\ncorrelation_id: t\n---\n\nDone\.\n$", printed)
    assert bob.run("list").out == "No messages in inbox\n"
    assert bob.json("list") == []
    assert "No unread messages" in bob.fails(1, "read")
    assert bob.run("read", "--id", message_id).out == printed


def test_send_reply_and_ask_say_who_got_the_message(alice, bob):
    sending = ("send", "--now", "--subject", "s", "--to")
    assert alice.run(*sending, "bob,carol").out.endswith("\nTo bob, carol: delivered.\n")
    assert alice.run(*sending, "bob", "--expires-at", "2001-01-01T00:00:00Z").out.endswith(": expired.\n")
    answered = bob.run("reply", "--id", bob.json("list")[0]["id"], "--body", "Yes")
    assert (answered.out.splitlines()[1:], answered.err) == (["To alice: delivered."], "")
    asked = alice.run("ask", "--to", "bob", "--subject", "s", "--timeout", 0, status=5)
    assert (asked.out, asked.err.splitlines()[1]) == ("", "To bob: delivered.")


def test_an_empty_body_is_warned_of_where_one_was_meant(alice, bob, tmp_path):
    (empty := tmp_path / "empty.md").write_text("\n")
    bob.send("alice")
    sending = ("send", "--now", "--to", "bob", "--subject", "s")
    assert alice.run(*sending).err == ""
    for line in (
        (*sending, "--body", "-"),
        (*sending, "--body-file", empty),
        ("reply", "--id", alice.json("list")[0]["id"]),
    ):
        assert alice.run(*line).err == "Warning: The body is empty.\n"
    assert len(bob.subjects()) == 4


def test_sync_can_go_one_way(alice, bob):
    bob.send("alice")
    alice.run("send", "--to", "bob", "--subject", "s")
    assert "mutually exclusive" in alice.fails(2, "sync", "--push-only", "--pull-only")
    assert alice.json("sync", "--pull-only") == {"pushed": 0, "pulled": 1, "skipped": []}
    bob.send("alice")
    assert alice.json("sync", "--push-only") == {"pushed": 1, "pulled": 0, "skipped": []}


def test_auto_sync_pushes_at_once(alice, bob):
    alice.run("config", "--set", "auto_sync", "yes")
    alice.run("send", "--to", "bob", "--subject", "s")
    assert bob.subjects() == ["s"]


@pytest.mark.parametrize("flags", [("--to", "w1, w2,w1"), ("--to", "w1", "--to", "w2")])
def test_each_recipient_gets_a_file(alice, agent, flags):
    assert alice.run("send", "--now", *flags, "--subject", "s").out.count("Message created: ") == 2
    assert agent("w1").subjects() == agent("w2").subjects() == ["s"]


def test_messages_within_one_second_are_read_in_the_order_sent(alice, bob):
    sender = alice.api()
    for number in range(30):
        sender.send("bob", str(number), now=number % 7 == 0)
    sender.sync()
    assert [entry["subject"] for entry in bob.json("list", "--limit", 2)] == ["29", "28"]
    assert bob.run("list").out.endswith("... and 20 more\n")
    assert [bob.api().read().subject for _ in range(30)] == list(map(str, range(30)))


def test_order_holds_when_the_clock_steps_back(alice, bob, monkeypatch):
    alice.api().send("bob", "first")
    monkeypatch.setattr("time.time_ns", lambda now=time.time_ns: now() - 600 * 10**9)
    alice.api().send("bob", "second", now=True)
    assert bob.subjects() == ["first", "second"]


BODY = "\n  `rm -rf` $(date) $HOME \\n\r\n---\nid: x\n---\n\n" + "設計🙂\t" * 20_000 + "  \n\n"


@pytest.mark.parametrize("way", ["stdin", "dash", "file"])
def test_the_body_comes_back_exactly(alice, bob, way):
    (alice.folder / "body.txt").write_bytes(BODY.encode())
    flags = {"stdin": (), "dash": ("--body", "-"), "file": ("--body-file", "body.txt")}[way]
    alice.send("bob", "s", *flags, body=None if way == "file" else BODY)
    assert bob.run("read").out.endswith("\n---\n\n" + BODY)


def test_a_body_file_from_powershell_is_decoded(alice, bob):
    (alice.folder / "body.txt").write_bytes("Grüße\n".encode("utf-16"))
    alice.send("bob", "s", "--body-file", "body.txt", body=None)
    assert bob.json("read")["body"] == "Grüße\n"


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "ascii"])
def test_japanese_and_emoji_survive_a_legacy_code_page(alice, agent, encoding):
    legacy = {"PYTHONIOENCODING": encoding, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    alice.send("設計", "会議🙂", body="本文🙂\n", env=legacy)
    read = agent("設計").json("read", env=legacy)
    assert (read["to"], read["subject"], read["body"]) == ("設計", "会議🙂", "本文🙂\n")


def test_agents_that_share_a_folder_get_only_their_own_mail(agent, tmp_path):
    alice, bob = agent("alice", folder=tmp_path), agent("bob", folder=tmp_path)
    for_bob = alice.send("bob", "for bob")
    bob.send("alice", "for alice")
    alice.send("alice", "note to self")
    assert bob.subjects() == ["for bob"]
    assert alice.subjects() == ["for alice", "note to self"]
    assert "1 for --as bob" in alice.run("list").err
    assert "--as" in alice.fails(1, "read", "--id", for_bob)
    alice.fails(1, "archive", "--id", for_bob)
    assert bob.json("read")["id"] == for_bob


def test_read_and_archive_pick_by_thread_or_by_a_unique_start_of_the_id(bob, exchange):
    drop(exchange, id="abc1", subject="one")
    drop(exchange, id="abc12", subject="two", extra="correlation_id: t\n")
    drop(exchange, id="abd", subject="three")
    assert "abc1, abc12, abd" in bob.fails(3, "read", "--id", "ab")
    bob.fails(3, "read", "--id", "")
    bob.fails(1, "read", "--id", "../inbox/*")
    bob.fails(1, "read", "--correlation-id", "other")
    bob.fails(2, "read", "--id", "abd", "--correlation-id", "t")
    assert bob.json("read", "--correlation-id", "t")["subject"] == "two"
    assert bob.run("archive", "--id", "abc1").out == "Message abc1 archived\n"
    assert bob.run("archive", "--id", "abc1").out == "Message abc1 archived\n"
    assert bob.subjects() == ["three"]


def test_unknown_fields_survive_every_move(alice, bob):
    drop(alice.box / "outbox", extra="Priority: high\nlabels:\n  - a\n  - b\n")
    alice.run("sync")
    assert "Priority: high\nlabels:\n  - a\n  - b\n---\n" in bob.run("read").out


def test_a_hand_written_file_under_any_name_is_delivered_under_the_standard_one(alice, bob):
    drop(alice.box / "outbox", letter().replace("\n", "\r\n").encode("utf-16"), name="my note.MD")
    alice.run("sync")
    bob.run("sync")
    assert [path.name for path in alice.files("sent") + bob.files("inbox")] == 2 * [
        "20260502T091400Z_aaaa0000-0001.md"
    ]
    drop(bob.box / "inbox", id="early", subject="Early", sent_at="2020-01-01T00:00:00Z", name="zzz.md")
    assert bob.subjects() == ["Early", "Hello"]
    assert bob.json("read", "--id", "ear")["subject"] == "Early"


@pytest.mark.parametrize("sent_at", ["2026-05-02T09:14:00Z", "2026-06-01T00:00:00Z"])
def test_a_message_delivered_twice_is_seen_once(bob, exchange, sent_at):
    drop(exchange)
    bob.run("read")
    drop(exchange, sent_at=sent_at)
    assert bob.json("sync")["pulled"] == 0
    assert messages_in(exchange) == bob.files("inbox") == []


def test_a_different_message_with_a_used_id_is_kept_and_reported(bob, exchange):
    drop(exchange)
    bob.run("read")
    impostor = drop(exchange, body="Something else.\n")
    assert f"{impostor}: a different message" in bob.run("sync").err
    assert impostor.exists()


def test_a_send_key_sends_once(alice, bob):
    first = alice.send("bob,carol", "s", "--send-key", "../k", "--expires-at", "1h")
    bob.run("read")
    assert alice.send("bob,carol", "s", "--send-key", "../k", "--expires-at", "1h") == first
    for path in alice.files("sent"):
        path.unlink()
    assert alice.send("bob,carol", "s", "--send-key", "../k", "--expires-at", "1h") == first
    assert bob.subjects() == alice.files("sent") == alice.files("outbox") == []


@pytest.mark.parametrize(
    "change",
    [
        ("--to", "carol"),
        ("--subject", "t"),
        ("--body", "x"),
        ("--correlation-id", "c"),
        ("--expires-at", "1h"),
    ],
)
def test_a_send_key_with_other_input_is_a_conflict(alice, change):
    original = ("send", "--to", "bob", "--subject", "s", "--body", "b", "--send-key", "k")
    alice.run(*original)
    assert "new key" in alice.fails(4, *original, *change)
    assert len(alice.files("outbox")) == 1


def test_a_send_key_belongs_to_its_sender_and_a_refused_send_does_not_use_it(alice):
    alice.fails(3, "send", "--to", "nobody", "--strict", "--subject", "s", "--send-key", "k")
    assert alice.send("bob", "s", "--send-key", "k") != alice.send(
        "bob", "t", "--send-key", "k", "--as", "carol"
    )


def test_a_draft_is_sent_and_kept(alice, bob, agent):
    content = (
        "\n---\nTo:\n  - bob\n  - carol\nSubject: Re: plan #2\ncorrelation_id: t\nticket: 007\n---\n\nText\n"
    )
    draft = drop(alice.box / "draft", content.replace("\n", "\r\n").encode("utf-16"), name="plan.md")
    alice.run("send", "--now", "--draft", draft)
    read = bob.json("read")
    assert (read["from"], read["subject"], read["correlation_id"]) == ("alice", "Re: plan #2", "t")
    assert (read["fields"], read["body"]) == ({"ticket": "007", "recipients": "bob, carol"}, "Text\n")
    alice.run("send", "--now", "--draft", "plan", "--to", "carol", "--subject", "Again")
    assert (bob.subjects(), agent("carol").subjects()) == ([], ["Re: plan #2", "Again"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just notes\n", "---"),
        ("---\nsubject: s\n---\n", "`to:`"),
        ('---\nto: bob\nsubject: "a\\nb"\n---\n', "line break"),
        ("---\nto:\n  a: b\nsubject: s\n---\n", "list of names"),
    ],
)
def test_a_bad_draft_is_refused(alice, content, cause):
    assert cause in alice.fails(3, "send", "--draft", drop(alice.folder, content))
    assert alice.files("outbox") == []


def test_mail_to_an_unknown_name_is_kept_with_a_suggestion(alice, agent):
    agent("engineer").run("list")
    arguments = ("send", "--now", "--to", "engineer,enginer", "--subject", "s")
    assert "Did you mean 'engineer'?" in alice.fails(3, *arguments, "--strict")
    assert alice.files("outbox") == alice.files("sent") == []
    assert re.fullmatch(r"Warning: .*'enginer'.* Did you mean 'engineer'\?\n", alice.run(*arguments).err)
    assert agent("enginer").subjects() == ["s"]
    assert alice.run(*arguments, "--strict").err == ""


def test_who_says_when_and_where(alice, bob):
    bob.run("sync")
    known = {entry["name"]: entry for entry in alice.json("who")}
    assert {name: Path(entry["workspace"]) for name, entry in known.items()} == {
        "alice": alice.folder,
        "bob": bob.folder,
    }
    assert re.fullmatch(r"\d{4}-.*Z", known["bob"]["last_seen"])
    assert re.search(rf"^bob +(just now|\dm ago) +{re.escape(str(bob.folder))}$", alice.run("who").out, re.M)


def test_a_name_in_two_unrelated_workspaces_is_pointed_out_to_both_once(bob, agent, tmp_path):
    twin = agent("bob", folder=tmp_path)
    assert bob.run("list").err == ""
    for one, other in ((twin, bob), (bob, twin)):
        warning = one.run("list").err
        assert str(other.folder) in warning
        assert "config --set agent_id" in warning
    assert bob.run("list").err == twin.run("list").err == ""


@pytest.mark.parametrize("name", ["../x", "a/b", "CON", "Zoë B.", "007", "null", "#1: [x]", "🙂" * 128])
def test_an_odd_name_is_ordinary_and_never_a_path(alice, agent, tmp_path, name):
    odd = agent(name, folder=tmp_path)
    odd.run("list")
    alice.send(name, "s", "--strict")
    assert odd.json("read")["to"] == name
    assert {entry["name"] for entry in alice.json("who")} == {"alice", name}


def test_accents_match_however_they_are_composed(alice, agent, tmp_path):
    alice.send("Zo\u00eb")
    assert agent("Zoe\u0308", folder=tmp_path).subjects() == ["Hello"]


def test_listings_never_pass_terminal_escapes_on(bob, exchange):
    drop(exchange, subject="\x1b[2J\x9b\u202eevil")
    assert bob.run("list").out.endswith("\\x1b[2J\\x9b\\u202eevil\n")
    assert bob.run("list", "--format", "json").out.strip().isprintable()


@pytest.mark.posix
def test_a_body_is_inert_at_a_terminal(bob, exchange):
    drop(exchange, body="\x1b]0;title\x07\n")
    screen, terminal = os.openpty()
    bob.run("read", stdout=terminal)
    assert b"\\x1b]0;title\\x07" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("module", ["ainbox", "ainbox.cli"])
def test_both_modules_are_the_same_program(alice, module):
    assert alice.run("--version", command=[sys.executable, "-m", module]).out.startswith("mailbox 0.")
