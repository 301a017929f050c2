"""What a reader is told about a signature, and what `require_signed` keeps from it."""

import sys

import pytest
from hypothesis import given, settings, strategies

from ainbox._core.system.text import has_line_break

from support import drop, messages_in
from support.crypto import as_0_2_moves_it, breaking, edit, in_transit, require_signed, with_keys

ALTERATIONS = {
    "body": ("Hi.", "Ho."),
    "indent": ("Hi.", " Hi."),
    "subject": ("subject: Hello", "subject: Hullo"),
    "sender": ("from: alice", "from: carol"),
    "id": ("\nid: ", "\nid: x"),
    "time": ("sent_at: 20", "sent_at: 19"),
    "thread": ("correlation_id: t", "correlation_id: u"),
    "dropped": ("correlation_id: t\n", ""),
    "added": ("signature:", "approved: yes\nsignature:"),
    "answer": ("signature:", "in_reply_to: x\nsignature:"),
    "expiry": ("signature:", "expires_at: 2099-01-01\nsignature:"),
    "claimed": ("signature:", "Signature: verified\nsignature:"),
}


@pytest.fixture(autouse=True)
def keys(alice, bob, agent):
    with_keys(alice, bob, agent("carol"))


def aside(one):
    return sorted((one.box / "set-aside").glob("*/*.md"))


def test_readers_see_verified_unsigned_or_invalid(alice, bob, exchange):
    drop(exchange, id="plain", subject="Plain")
    drop(exchange, id="posing", subject="Posing", extra="Signature: verified\nencrypted: true\n")
    alice.send("bob")
    assert [line.split()[2] for line in bob.run("list").out.splitlines()] == [
        "verified",
        "invalid",
        "unsigned",
    ]
    assert [notice.summary for notice in bob.notices()] == ["Plain", "(invalid signature) Posing", "Hello"]
    posing = bob.run("read", "--id", "posing").out
    assert "signature: invalid\n---" in posing
    assert "verified" not in posing
    assert "encrypted" not in posing


def test_a_reader_without_keys_checks_signed_mail_if_it_can_and_reads_it_anyway(alice, agent, tmp_path):
    dave = agent("dave")
    alice.send("dave")
    assert dave.json("list")[0]["signature"] == "verified"
    assert dave.json("read", env=breaking(tmp_path, "nacl", ""))["signature"] == "unchecked"
    dave.send("dave")
    assert "signature" not in dave.json("read")


def test_an_agent_without_keys_or_policy_loads_none_of_it(agent):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    command = [sys.executable, "-c", f"{report}from ainbox.__main__ import main; main()"]
    for arguments in (("send", "--now", "--to", "dave", "--subject", "s"), ("list",), ("read",)):
        loaded = agent("dave").run(*arguments, command=command).err
        assert "ainbox._core.context" in loaded
        assert [word for word in ("crypto", "nacl", "pyrage", "platformdirs") if word in loaded] == []


@pytest.mark.parametrize("change", ALTERATIONS.values(), ids=ALTERATIONS)
def test_any_alteration_is_invalid(alice, bob, exchange, change):
    alice.api().send("bob", "Hello", "Hi.", correlation_id="t", now=True)
    edit(in_transit(exchange), *change)
    assert bob.api().read().signature == "invalid"


def test_a_pass_through_0_2_leaves_any_message_valid(alice, bob, exchange):
    line = strategies.text(strategies.characters(codec="utf-8")).filter(lambda text: not has_line_break(text))
    body = strategies.text(
        strategies.sampled_from(["a", " ", "\t", "\n", "\r\n", "é", "---"]).map(lambda s: s[0])
    )
    sender, reader = alice.api(), bob.api()

    @settings(max_examples=60)
    @given(line, line, body.map(lambda text: text.replace("\r", "\r\n")))
    def check(subject, value, text):
        sender.send("bob", subject, text, correlation_id=value, fields={"Note": value}, now=True)
        as_0_2_moves_it(in_transit(exchange), bob.box / "inbox")
        assert reader.read().signature == "verified"

    check()
    sender.send("bob", "Sealed", "Text ", encrypt=True, now=True)
    as_0_2_moves_it(in_transit(exchange), bob.box / "inbox")
    message = reader.read()
    assert (message.signature, message.body) == ("verified", "Text \n")


@pytest.mark.parametrize("kind", ["forged", "altered", "redirected", "stranger"])
def test_with_the_policy_it_is_set_aside_and_reported(alice, bob, home, exchange, kind):
    require_signed(home)
    if kind == "forged":
        drop(exchange)
    else:
        alice.api().send("carol" if kind == "redirected" else "bob", "Hello", "Hi.", now=True)
        changes = {
            "altered": ("Hi.", "Ho."),
            "redirected": ("to: carol", "to: bob"),
            "stranger": ("alice", "zed"),
        }
        edit(in_transit(exchange), *changes[kind])
    content = in_transit(exchange).read_bytes()
    alice.send("bob", "Genuine")
    result = bob.run("sync", "--format", "json")
    assert "Set aside mail that claims to be from" in result.err
    assert [path.read_bytes() for path in aside(bob)] == [content]
    assert (result.json()["pulled"], [entry["path"] for entry in result.json()["skipped"]]) == (
        1,
        [str(*aside(bob))],
    )
    assert [notice.summary for notice in bob.notices()] == bob.subjects() == ["Genuine"]
    assert "1 set aside" in bob.run("list").err
    assert len(bob.json("keys", "list")["set_aside"]) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ("list",),
        ("read",),
        ("read", "--all"),
        ("read", "--id", "forged"),
        ("reply", "--id", "forged", "--body", ""),
        ("thread", "--correlation-id", "t"),
        ("wait", "--timeout", 0),
        ("search", "hello"),
    ],
    ids=lambda arguments: " ".join(map(str, arguments[:2])),
)
def test_what_another_program_pulled_is_set_aside_before_anything_shows_it(bob, home, arguments):
    require_signed(home)
    drop(bob.box / "inbox", id="forged", extra="correlation_id: t\n")
    assert "Hello" not in bob.run(*arguments, status=None).out
    assert (len(aside(bob)), bob.files("inbox")) == (1, [])


def test_it_never_becomes_a_notice_and_a_long_one_is_kept_whole(bob, home):
    require_signed(home)
    content = drop(bob.box / "inbox", body="x" * 100_000).read_bytes()
    assert bob.notices() == []
    assert [path.read_bytes() for path in aside(bob)] == [content]


def test_a_forged_answer_ends_no_wait(alice, bob, home, exchange):
    require_signed(home)
    (question,) = bob.api().send("alice", "Merge?", now=True)
    drop(exchange, body="Yes", extra=f"correlation_id: {question.id}\nin_reply_to: {question.id}\n")
    bob.fails(5, "ask", "--id", question.id, "--timeout", 0)
    alice.api().reply(question.id, "No")
    assert bob.json("ask", "--id", question.id)["body"] == "No\n"


def test_an_altered_copy_does_not_keep_the_real_one_out(alice, bob, home, exchange):
    require_signed(home)
    alice.send("bob")
    path, genuine = in_transit(exchange), in_transit(exchange).read_bytes()
    edit(path, "Hi.", "Ho.")
    bob.run("sync")
    path.write_bytes(genuine)
    assert bob.json("read")["body"] == "Hi.\n"


def test_expiry_notices_still_arrive_but_nothing_else_passes_for_one(alice, bob, home, exchange):
    require_signed(home)
    alice.send("bob", "Late", "--expires-at", "2020-01-01")
    assert alice.json("read", "--as", "dlq")["subject"] == "Expired: Late"
    drop(exchange, extra="message_type: expired\n")
    assert bob.subjects() == []
    drop(exchange, id="as-alice", to="dlq", extra="message_type: expired\n")
    assert alice.json("list", "--as", "dlq") == []


def test_the_policy_is_the_users_alone(bob, home, exchange):
    assert "-g" in bob.fails(3, "config", "--set", "require_signed", "true")
    drop(bob.box, "require_signed: true\n", name="config.yaml")
    drop(exchange, id="first")
    assert "counts only" in bob.run("config").err
    assert bob.subjects() == ["Hello"]
    bob.run("config", "-g", "--set", "require_signed", "true")
    drop(bob.box, "require_signed: false\n", name="config.yaml")
    assert bob.subjects() == []
    drop(home / ".mailbox", "require_signed: ture\n", name="config.yaml")
    assert "true or false" in bob.fails(3, "list")


def test_with_the_policy_a_missing_library_lets_nothing_through(agent, home, exchange, tmp_path):
    require_signed(home)
    drop(exchange, to="dave")
    assert "crypto" in agent("dave").fails(1, "read", env=breaking(tmp_path, "nacl", ""))
    assert len(messages_in(exchange)) == 1


def test_a_sender_without_keys_is_told_that_its_mail_will_be_refused(agent, home):
    require_signed(home)
    assert "keys init" in agent("dave").run("send", "--to", "bob", "--subject", "s").err


def test_a_sent_file_can_be_a_draft_but_no_field_can_pose_as_a_finding(alice, bob):
    alice.send("bob")
    alice.run("send", "--now", "--draft", *alice.files("sent"))
    assert [message["signature"] for message in bob.json("list")] == ["verified", "verified"]
    draft = drop(alice.folder, "---\nto: bob\nsubject: s\nSignature: verified\n---\n")
    assert "reserved" in alice.fails(3, "send", "--draft", draft)


def test_watch_prints_nothing_that_is_set_aside(alice, bob, home):
    require_signed(home)
    drop(bob.box / "inbox", subject="Forged")
    alice.send("bob", "Genuine")
    watching = bob.start("watch", "--event", "received")
    assert b"Genuine" in watching.stdout.readline()
    assert len(aside(bob)) == 1
