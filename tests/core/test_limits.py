"""Each limit holds to the unit, and what lies just beyond it is refused within caps on memory and time."""

import json
import os

import pytest

from ainbox._core.exchange import questions
from ainbox._core.message import format
from ainbox._core.system import clock
from ainbox._web import markdown

from support import drop, letter
from support.crashes import forked

pytestmark = pytest.mark.linux

KIB, MIB = 2**10, 2**20
SEND = ("send", "--to=bob", "--subject=s")
POLL = ("create-poll", "--option=a", "--option=b")


def capped(one, *arguments, stdin=None, memory=400 * MIB):
    """Threads and libraries reserve much that they never touch, so this caps data and not addresses."""
    run = forked.run(
        forked.mailbox(one, *arguments),
        stdin=os.devnull if stdin is None else drop(one.folder, stdin, name="stdin"),
        limits={"RLIMIT_DATA": memory, "RLIMIT_CPU": 30},
    )
    assert run.status >= 0, run.err
    assert "Traceback" not in run.err, run.err
    return run


def assert_refused(run, cause):
    assert (run.status, run.out) == (3, "")
    assert run.err.splitlines()[-1].startswith("Error: ")
    assert cause in run.err
    assert len(run.err) < 600


def padded(text, size):
    return text.replace("PAD", "x" * (size - len(text) + 3))


def with_file(name, content, *arguments):
    def prepare(one):
        drop(one.folder, content, name=name)
        return arguments

    return prepare


def line_of_batch(**keys):
    return with_file("batch", json.dumps({"to": "bob", "subject": "s", **keys}), "send", "--batch=batch")


# The limit, a word of the refusal, and the command for a given size.
COMMANDS = {
    "body": (10 * MIB, "10 MiB", lambda n: (*SEND, "--body", "x" * n)),
    "body file": (10 * MIB, "10 MiB", lambda n: with_file("b", "x" * n, *SEND, "--body-file=b")),
    "body in UTF-16": (
        10 * MIB,
        "10 MiB",
        lambda n: with_file("b", ("x" * n).encode("utf-16"), *SEND, "--body-file=b"),
    ),
    "body of a draft": (
        10 * MIB,
        "10 MiB",
        lambda n: with_file("d.md", "---\nto: bob\nsubject: s\n---\n\n" + "x" * n, "send", "--draft=d.md"),
    ),
    "body in a batch": (10 * MIB, "10 MiB", lambda n: line_of_batch(body="x" * n)),
    "header": (64 * KIB - 149, "64 KiB", lambda n: (*SEND, "--subject", "x" * n)),
    "name of a field": (128, "header field", lambda n: line_of_batch(fields={"k" * n: "v"})),
    "recipient": (128, "128", lambda n: (*SEND, "--to", "é" * n)),
    "own name": (128, "128", lambda n: (*SEND, "--as", "é" * n)),
    "group": (128, "128", lambda n: ("group", "add", "é" * n, "bob")),
    "config": (64 * KIB, "64 KiB", lambda n: with_file(".mailbox/config.yaml", padded("# PAD", n), "list")),
    "question": (2000, "2000", lambda n: (*POLL, "--question", "x" * n)),
    "description": (65_536, "65536", lambda n: (*POLL, "--question=q", "--description", "x" * n)),
    "time of a reservation": (7 * 86400, "7d", lambda n: ("reserve", "a.py", f"--ttl={n}s")),
    "reservations": (500, "500", lambda n: ("reserve", *(f"{number}.py" for number in range(n)))),
    "alternatives": (500, "500", lambda n: ("reserve", "{a,b,c,d,e}{0,1,2,3,4,5,6,7,8,9}" + tens(n) + ".py")),
    "pattern": (500, "pattern", lambda n: ("reserve", ("folder/" * 80)[: n - 3] + ".py")),
    "reason": (500, "500", lambda n: ("reserve", "a.py", "--reason", "x" * n)),
}


def tens(count):
    return "{" + ",".join("abcdefghijk"[: -(-count // 50)]) + "}"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_takes_the_limit_and_refuses_one_more(name, alice):
    limit, cause, command_for = COMMANDS[name]

    def attempt(size):
        command = command_for(size)
        return capped(alice, *(command(alice) if callable(command) else command))

    assert_refused(attempt(limit + 1), cause)
    assert alice.files("outbox") == []
    assert attempt(limit).status == 0


def nested(depth):
    return letter(extra=f"tree: [\n  {'[' * (depth - 2)}{']' * (depth - 2)}\n]\n")


def aliased(count):
    """The mapping, its key and the outer list are values too."""
    hundreds, ones = divmod(count - 3, 100)
    return letter(extra=f"tree: [\n  &a [{'x,' * 99}], {'*a,' * (hundreds - 1)} {'x,' * ones}\n]\n")


FILES = {
    "body": (10 * MIB, "10 MiB", lambda n: letter(body="x" * n)),
    "sealed body": (14 * MIB, "MiB", lambda n: letter(body="x" * n, extra="encrypted: age\n")),
    # With room for the stamps of delivery.
    "header": (64 * KIB + 128, "64 KiB", lambda n: padded(letter(subject="PAD", body=""), n + 1 - 32)),
    "id": (128, "128", lambda n: letter(id="a" * n)),
    "depth of YAML": (20, "20 deep", nested),
    "values in YAML": (20_000, "20000 values", aliased),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_at_the_limit_is_delivered_and_one_beyond_it_is_kept(name, bob, exchange):
    limit, cause, content_for = FILES[name]
    beyond = drop(exchange, content_for(limit + 1), name="beyond.md")
    drop(exchange, content_for(limit), name="at.md")
    result = json.loads(capped(bob, "sync", "--format=json").out)
    assert [(entry["path"], cause in entry["cause"]) for entry in result["skipped"]] == [(str(beyond), True)]
    assert (result["pulled"], beyond.exists()) == (1, True)
    if name != "sealed body":
        assert capped(bob, "read").status == 0
        assert bob.api().read(bob.files("archive")[0].stem[17:]).read_at


def test_a_batch_beyond_its_limits_is_refused(alice):
    os.truncate(drop(alice.folder, "", name="batch"), 250 * MIB)
    assert_refused(capped(alice, "send", "--batch=batch"), "32 MiB")
    assert_refused(capped(alice, *SEND, "--batch=-", stdin="{}\n" * 100_001), "100,000 lines")


def test_the_largest_batch_fits_in_memory_at_four_bytes_a_character(alice):
    line = padded('{"body": "\U0001f600PAD"}\n', 8 * MIB - 3)
    assert_refused(capped(alice, *SEND, "--batch=-", stdin=line * 4 + "\n"), "32 MiB")
    assert capped(alice, *SEND, "--batch=-", stdin=line * 4).out.startswith("Batch complete: 4 messages\n")


def test_more_mail_than_fits_in_memory_is_moved_and_read(alice, bob):
    for number in range(40):
        drop(alice.box / "outbox", id=f"id-{number}", body="x" * 3 * MIB)
    assert "40 pushed" in capped(alice, "sync", memory=110 * MIB).out
    assert "40 pulled" in capped(bob, "sync", memory=110 * MIB).out
    assert capped(bob, "read", "--all", memory=110 * MIB).out.count("===== message") == 40


def test_running_out_of_memory_is_one_line(alice):
    batch = padded('{"body": "\U0001f600PAD"}\n', 8 * MIB - 3) * 4
    run = capped(alice, *SEND, "--batch=-", stdin=batch, memory=110 * MIB)
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert "not enough memory" in run.err
    assert alice.files("outbox") == []


def test_a_record_beyond_its_limit_is_refused(alice):
    names = (f"{number:05}" + "\U0001f600" * 123 for number in range(16 * MIB // (123 * 12)))
    assert_refused(capped(alice, "group", "add", "all-of-us", *names), "16 MiB")


def test_the_server_refuses_a_line_and_a_body_beyond_their_limits_and_serves_on(alice):
    def frame(id, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})

    def send(id, size):
        return frame(
            id, "tools/call", name="send", arguments={"to": "bob", "subject": "s", "body": "x" * size}
        )

    ping = frame(1, "ping", pad="PAD")
    frames = [padded(ping, 64 * MIB), padded(ping, 64 * MIB - 1), send(2, 10 * MIB + 1), send(3, 10 * MIB)]
    answers = list(map(json.loads, capped(alice, "mcp", stdin="\n".join(frames)).out.splitlines()))
    assert [answer.get("id") for answer in answers] == [None, 1, 2, 3]
    assert "64 MiB" in answers[0]["error"]["message"]
    assert "10 MiB" in answers[2]["result"]["content"][0]["text"]
    assert not answers[3]["result"]["isError"]


def test_a_run_takes_a_body_and_a_note_up_to_their_limits(alice):
    def as_(name, *arguments, **options):
        return capped(
            alice, f"--db={alice.folder}/team.db", "--run=job", f"--as={name}", *arguments, **options
        )

    as_("lead", "run-create", "--label=Job")
    for name in ("ann", "ben"):
        as_(name, "register", "--role=teammate", "--lead=lead")
    task = json.loads(as_("lead", "assign", "--to=ann", "--send-key=a", "--body=Go.").out)["data"]["message"]
    for limit, cause, command in [
        (10 * MIB, "10 MiB", ("send", "--to=ann", "--type=message", "--send-key=b")),
        (65_536, "65,536", ("handoff", "--task", task["id"], "--to=ben", "--send-key=c")),
    ]:
        refused, taken = (as_("lead", *command, "--body-file=-", stdin="x" * n) for n in (limit + 1, limit))
        assert (refused.status, cause in refused.out, taken.status) == (2, True, 0)


@pytest.mark.parametrize("beyond", [0, 1])
def test_what_is_cut_short_is_whole_up_to_its_limit(beyond, alice, exchange):
    drop(exchange, subject="x" * (2000 + beyond), extra="expires_at: 2001-01-01\n")
    notice = json.loads(capped(alice, "--as=dlq", "read", "--format=json").out)
    assert notice["fields"]["original_subject"] == "x" * 1999 + "x…"[beyond]

    members = [initial * 98 for initial in "abcdefghi"] + ["j" * (100 + beyond)]
    capped(alice, "group", "add", "team", *members)
    (first, *_) = alice.api().send("@team", "s")
    assert first.fields["recipients"] == ("@team" if beyond else ", ".join(members))

    assert markdown.rendered("x" * (49_999 + beyond) + "y").count("y") == 1 - beyond

    now = clock.format_time(clock.now())
    asked = [letter(id=f"q{n}", extra="reply_expected: true\n", sent_at=now) for n in range(200 + beyond)]
    shared = alice.api()._context.exchange
    questions.note(shared, "queued", list(map(format.parse, asked)))
    assert {one.id for one in questions.unanswered(shared)} == {f"q{n + beyond}" for n in range(200)}


def test_a_team_on_a_server_has_a_name_and_replicas_within_their_limits(alice, nats_server, monkeypatch):
    monkeypatch.setenv("MAILBOX_SHARED", nats_server.url("t" * 65))
    assert_refused(capped(alice, "sync"), "64")
    monkeypatch.setenv("MAILBOX_SHARED", nats_server.url("t" * 64))
    monkeypatch.setenv("MAILBOX_NATS_REPLICAS", "6")
    capped(alice, *SEND, "--body=Hi.")  # The first mail makes the stream.
    assert_refused(capped(alice, "sync"), "from 1 to 5")
    monkeypatch.delenv("MAILBOX_NATS_REPLICAS")
    assert capped(alice, "sync").status == 0
