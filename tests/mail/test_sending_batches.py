"""`send --batch`."""

import json

import pytest

from support import at_terminal, drop, messages_in, with_room_for

BATCH = ("send", "--now", "--batch", "-")


def lines(*entries):
    return "".join(f"{entry if isinstance(entry, str) else json.dumps(entry)}\n" for entry in entries)


def to_bob(subject, **more):
    return {"to": "bob", "subject": subject, **more}


def test_each_line_is_a_message_in_order_with_the_options_as_defaults(alice, bob):
    batch = lines(
        to_bob("one", body="a\u2028b", fields={"ticket": 7}),
        "",
        '{"Subject": 1.10, "correlation-id": "own", "body": null}',
        {"to": ["bob", "carol"], "subject": "three", "expires_at": "1h"},
    )
    result = alice.run(*BATCH, "--to", "bob", "--correlation-id", "t", stdin=batch)
    assert result.out.startswith("Batch complete: 4 messages\nTo ")
    assert result.err.count("'bob' is known") == 1
    read = bob.json("read", "--all")
    assert [(m["subject"], m["correlation_id"]) for m in read] == [
        ("one", "t"),
        ("1.10", "own"),
        ("three", "t"),
    ]
    assert (read[0]["body"], read[0]["fields"]) == ("a\u2028b\n", {"ticket": "7"})
    assert read[2]["expires_at"]


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_file_is_read_as_editors_save_it(alice, bob, encoding, line_end):
    text = line_end.join(json.dumps(to_bob(word), ensure_ascii=False) for word in ("会議", "a\u00a0b"))
    alice.run("send", "--now", "--batch", drop(alice.folder, text.encode(encoding), name="batch.jsonl"))
    assert bob.subjects() == ["会議", "a\u00a0b"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{", "Not JSON"),
        ("[]", "Not a JSON object"),
        ("[" * 100_000, "JSON|deeply"),
        ({"to": "bob"}, "no `subject`"),
        (to_bob("s", bdy="x"), "Try body"),
        (to_bob(True), "not a string"),
        (to_bob("a\nb"), "line break"),
        (to_bob("s", body="\ud800"), "UTF-8"),
        (to_bob("x" * 70_000), "64 KiB"),
        (to_bob("s", expires_at="soon"), "30m"),
        (to_bob("s", expires_at=""), "empty"),
        (to_bob("s", fields={"from": "eve"}), "reserved"),
        (to_bob("s", send_key="k"), "line 1"),
        ({"to": [], "subject": "s"}, "empty"),
        ({"to": "@none", "subject": "s"}, "no group"),
        ('{"to": "a", "to": "b", "subject": "s"}', "twice"),
        ('{"to": "a", "subject": NaN}', "not a string"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_lines_are_named_and_nothing_is_sent(alice, exchange, bad, cause):
    error = alice.fails(3, *BATCH, stdin=lines(to_bob("good", send_key="k"), bad, "", to_bob("good"), bad))
    assert "Lines 2, 5:" in error
    assert any(choice in error for choice in cause.split("|"))
    assert alice.files("outbox") == messages_in(exchange) == []


def test_every_bad_line_is_named_however_many_causes_there_are(alice):
    error = alice.fails(3, *BATCH, stdin=lines(*({f"key{number}": ""} for number in range(12))))
    assert "Line 10: " in error
    assert "Also bad: 11, 12." in error


def test_other_refusals(alice):
    assert "Line 1: No agent named 'bob'" in alice.fails(3, *BATCH, "--strict", stdin=lines(to_bob("s")))
    assert "will wait" not in alice.run(*BATCH, stdin=lines(to_bob("s"), {}), status=3).err
    assert alice.run(*BATCH, stdin=lines(to_bob("s"), to_bob("t"))).err.count("will wait") == 1
    assert "one JSON array" in alice.fails(3, *BATCH, stdin=json.dumps([to_bob("s")], indent=1))
    assert "UTF-8" in alice.fails(3, *BATCH, stdin=b"caf\xe9")
    assert "missing" in alice.fails(1, "send", "--batch", "missing")
    alice.fails(2, *BATCH, "--body", "-")
    assert alice.json(*BATCH, stdin="\n") == []


def test_with_keys_a_repeat_sends_only_what_is_new(alice, bob):
    batch = [to_bob("one"), to_bob("two", send_key="own")]
    first = alice.json(*BATCH, "--send-key", "k", stdin=lines(*batch))
    assert alice.json(*BATCH, "--send-key", "k", stdin=lines("", *batch, to_bob("three")))[:2] == first
    changed = lines(to_bob("new", send_key="fresh"), to_bob("other", send_key="own"))
    assert "Line 2: The send key 'own'" in alice.fails(4, *BATCH, stdin=changed)
    assert bob.subjects() == ["one", "two", "three"]


@pytest.mark.posix
def test_a_full_disk_sends_none_and_uses_up_no_key(alice, bob):
    batch = lines(to_bob("small"), to_bob("large", body="x" * 50_000))
    alice.fails(1, *BATCH, "--send-key", "k", stdin=batch, preexec_fn=with_room_for(20_000))
    assert list((alice.box / "outbox").iterdir()) == []
    alice.run(*BATCH, "--send-key", "k", stdin=batch)
    assert bob.subjects() == ["small", "large"]


@pytest.mark.posix
def test_a_long_sync_shows_a_bar_at_a_terminal_and_nowhere_else(alice):
    batch = lines(*({"to": "alice", "subject": number} for number in range(600)))
    alice.run("send", "--batch", "-", stdin=batch)
    shown = at_terminal(alice, "sync", "--push-only")
    assert "Pushing" in shown
    assert "600/600" in shown
    assert alice.run("sync") == (0, "Sync complete: 0 pushed, 600 pulled\n", "")
    assert at_terminal(alice, "sync") == ""
