"""Bad input and a hostile machine: one line, the right status, and nothing lost."""

import errno
import os
import stat
import subprocess

import pytest

from support import drop, finish, letter, messages_in, read_only, with_room_for

MIB = 2**20
SEND = ("send", "--to", "bob", "--subject", "s")


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (3, (*SEND, "--subject", "a\nb"), "line break"),
        (3, (*SEND, "--subject", "a\u2028b"), "line break"),
        (3, (*SEND, "--correlation-id", "a\rb"), "line break"),
        (3, (*SEND, "--to", "carol\n"), "line break"),
        (3, (*SEND, "--as", "@all"), "starts with @"),
        (3, (*SEND, "--to", "x" * 129), "longer than 128"),
        (3, ("send", "--to", " , ", "--subject", "s"), "empty"),
        (3, (*SEND, "--as", "a,b"), "comma"),
        (3, (*SEND, "--expires-at", "tomorrow"), "30m"),
        (3, (*SEND, "--expires-at", "99999999999d"), "30m"),
        (3, (*SEND, "--send-key", ""), "empty"),
        (3, ("list", "--limit", "-1"), "negative"),
        (2, (*SEND, "--body", "a", "--body-file", "b"), "mutually exclusive"),
        (2, ("send", "--subject", "s"), "--to"),
        (2, ("list", "--limt", "1"), "--limit"),
        (2, ("sned",), "`send`"),
        (1, (*SEND, "--body-file", "missing"), "missing"),
        (1, (*SEND, "--body-file", "."), "."),
        (1, ("send", "--draft", "missing"), "missing"),
    ],
)
def test_a_refusal_is_one_line_or_one_json_object_and_stores_nothing(alice, status, arguments, cause):
    assert cause in alice.fails(status, *arguments)
    error = alice.json(*arguments, status=status)["error"]
    assert error.keys() == {"code", "message", "hint"}
    assert all(error.values())
    assert alice.files("outbox") == []


def test_a_body_that_is_not_utf8_is_refused(alice):
    assert "UTF-8" in alice.fails(3, *SEND, stdin=b"caf\xe9")


def test_limits_hold_to_the_byte(alice, bob):
    alice.send("bob", body="é" * (5 * MIB))
    assert len(bob.json("read")["body"]) == 5 * MIB + 1
    assert "10 MiB" in alice.fails(3, *SEND, stdin="x" * (10 * MIB + 1))

    sender = alice.api()
    overhead = len(sender.send("bob", "x", now=True) and alice.files("sent")[-1].read_bytes()) - len("x\n")
    sender.send("bob", "x" * (64 * 1024 - overhead), now=True)
    bob.run("read")
    assert bob.json("read", "--id", bob.json("read")["id"])["read_at"]
    draft = drop(alice.folder, f"---\nto: bob\nsubject: {'x' * (64 * 1024 - overhead + 1)}\n---\n")
    assert "64 KiB" in alice.fails(3, "send", "--draft", draft)


@pytest.mark.linux
def test_endless_input_is_refused_without_being_loaded(alice, bob, exchange):
    import resource

    small = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (400 * MIB, 400 * MIB))}
    assert "10 MiB" in alice.fails(3, *SEND, "--body-file", "/dev/zero", **small)
    for name, start in (("body.md", letter()), ("header.md", "---\nsubject: ")):
        os.truncate(drop(exchange, start, name=name), 4096 * MIB)
    causes = [entry["cause"] for entry in bob.json("sync", **small)["skipped"]]
    assert causes == ["the body is longer than 10 MiB", "the header is longer than 64 KiB"]
    os.truncate(drop(alice.box, "", name="config.yaml"), 4096 * MIB)
    assert "64 KiB" in alice.fails(3, "list", **small)


@pytest.mark.parametrize("where", ["outbox", "exchange", "inbox"])
def test_a_damaged_file_is_reported_once_kept_and_stops_nothing(bob, exchange, where):
    folder = exchange if where == "exchange" else bob.box / where
    bob.run("init")
    damaged = drop(folder, letter(id="a").encode() + b"x" * 9000 + b"\xff", id="a")
    drop(folder, id="b")
    (folder / "folder.md").mkdir()
    warnings = bob.run("sync").err + bob.run("list").err
    assert warnings.count(f"Skipped {damaged}: it is not valid UTF-8") == warnings.count("folder.md") == 1
    assert bob.run("sync").err == ""
    assert bob.subjects() == ["Hello"]
    drop(folder, id="a", subject="Mended")
    bob.run("sync")
    assert bob.subjects() == ["Mended", "Hello"]


def test_asking_for_a_damaged_message_says_what_is_wrong_with_it(bob):
    damaged = drop(bob.box / "inbox", "---\nid: a\n---\n", id="a")
    assert f"{damaged}: the header has no to" in bob.fails(1, "read", "--id", "a")


@pytest.mark.posix
def test_a_named_pipe_among_the_messages_blocks_nothing(bob, exchange):
    drop(exchange)
    os.mkfifo(exchange / "pipe.md")
    assert bob.subjects() == ["Hello"]


@pytest.mark.posix
def test_a_full_disk_loses_nothing_at_any_stage(alice, bob, exchange):
    full = {"preexec_fn": with_room_for(4096)}
    body = "x" * 5000
    assert "Free some space" in alice.fails(1, *SEND, "--to", "carol", stdin=body, **full)
    assert list((alice.box / "outbox").iterdir()) == []
    alice.run(*SEND, stdin=body)
    alice.fails(1, "sync", **full)
    assert (len(alice.files("outbox")), list(exchange.iterdir())) == (1, [])
    alice.run("sync")
    bob.fails(1, "sync", **full)
    assert len(messages_in(exchange)) == 1
    bob.run("sync")
    bob.fails(1, "read", **full)
    assert bob.json("read")["body"] == body + "\n"


@pytest.mark.linux
@pytest.mark.parametrize("how", ["reader gone", "no space", "closed"])
def test_a_message_that_could_not_be_shown_stays_unread(alice, bob, how):
    alice.send("bob")
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "wb") as no_space, open(writer, "wb") as reader_gone:
        options = {
            "reader gone": {"stdout": reader_gone},
            "no space": {"stdout": no_space},
            "closed": {"stdout": subprocess.DEVNULL, "preexec_fn": lambda: os.close(1)},
        }[how]
        assert "stays unread" in bob.fails(1, "read", **options)
    assert bob.subjects() == ["Hello"]
    assert list((bob.box / "archive").iterdir()) == []


@pytest.mark.posix
def test_a_read_only_shared_root_still_lets_an_agent_queue_and_read(alice, bob, home, exchange):
    bob.send("alice", "pulled")
    alice.run("sync")
    bob.send("alice", "waiting")
    with read_only(home / ".mailbox") as bound:
        sent = alice.run(*SEND, "--now", **bound)
        assert "Message created" in sent.out
        assert "stays queued" in sent.err
        assert alice.subjects(**bound) == ["pulled"]
        assert alice.json("read", **bound)["subject"] == "pulled"
        for arguments in (("sync",), ("ask", "--to", "bob", "--subject", "q")):
            error = alice.fails(6, *arguments, **bound)
            assert str(exchange) in error
            assert "MAILBOX_SHARED" in error
    assert alice.run("sync").out == "Sync complete: 1 pushed, 1 pulled\n"


@pytest.mark.posix
def test_no_writable_home_is_needed(alice, bob, home, tmp_path):
    with read_only(home) as bound:
        alice.send("bob", env={"MAILBOX_SHARED": tmp_path}, **bound)
        assert bob.subjects(env={"MAILBOX_SHARED": tmp_path}, **bound) == ["Hello"]


@pytest.mark.posix
def test_a_removed_current_folder_is_named(alice):
    process = alice.start("list", preexec_fn=lambda: os.rmdir(alice.folder))
    assert finish(process) == (
        1,
        "",
        "Error: The current folder has been removed. Change to one that exists.\n",
    )


def test_mail_moves_on_a_file_system_without_hard_links(alice, bob, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.link", refuse)
    alice.api().send("bob", "s", now=True)
    assert bob.api().read().subject == "s"
    assert (len(alice.files("sent")), len(bob.files("archive"))) == (1, 1)
    assert alice.files("outbox") == bob.files("inbox") == []


@pytest.mark.posix
def test_folders_under_the_home_folder_are_private(alice, home):
    alice.send("bob", preexec_fn=lambda: os.umask(0o002))
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.rglob("*") if path.is_dir()} == {0o700}


@pytest.mark.posix
def test_a_group_writable_shared_root_stays_usable_by_the_group(alice, home):
    root = home / "team"
    root.mkdir()
    root.chmod(0o1770)
    alice.send("bob", env={"MAILBOX_SHARED": root}, preexec_fn=lambda: os.umask(0o077))
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in root.rglob("*")}
    assert modes == {(True, 0o770), (False, 0o660)}


def test_an_exchange_of_an_unknown_kind_is_named_without_its_password(alice):
    error = alice.fails(3, "sync", env={"MAILBOX_SHARED": "amqp://user:secret@localhost/team"})
    assert "amqp://" in error
    assert "secret" not in error
