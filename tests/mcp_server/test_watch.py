"""`mailbox watch`."""

import json
import signal
import subprocess
import sys

import pytest

from support import drop, eventually
from support.mcp_client import Lines
from support.patching import patched

_RECORDER = """
import json, os, sys
variables = {name: value for name, value in os.environ.items() if name.startswith("MAILBOX_")}
with open("calls", "a") as calls:
    print(json.dumps([variables, sys.stdin.buffer.read().decode()]), file=calls)
print("noise")
sys.exit(3)
"""
# The product, on a mount that reports no file events.
_WITHOUT_EVENTS = 'patch("ainbox._core.system.file_events._start_events", lambda folder, watch: lambda: None)'


def test_it_starts_with_unread_mail_and_goes_on_with_events(alice, bob):
    bob.run("read", "--id", alice.send("bob", "History"))
    waiting = alice.send("bob", "Waiting \x1b[2J", "--correlation-id", "t1")
    watch = Lines(bob.start("watch"))
    assert watch.line() == f"received  {waiting}  alice -> bob: Waiting \\x1b[2J  [t1]"
    assert len(bob.subjects()) == 1
    sent = bob.send("alice", "Out")
    assert watch.line() == f"sent      {sent}  bob -> alice: Out"
    bob.run("read")
    assert watch.line().startswith(f"read      {waiting}")


def test_json_lines_of_one_kind(alice, bob):
    watch = Lines(bob.start("watch", "--format", "json", "--event", "received"))
    for body in ("One", "Two"):
        alice.send("bob", body=body)
        event = watch.json()
        assert event == {"event": "received", **bob.json("list")[0], "preview": body}
        bob.run("read")


def test_the_command_gets_the_message_as_data_and_its_failure_stops_nothing(alice, bob):
    (bob.folder / "record.py").write_text(_RECORDER)
    subject, body = "$(touch made) `touch made`; touch made", "日本語\n" * 100_000
    first = alice.send("bob", subject, body=body)
    alice.send("bob", "Second")
    watch = Lines(bob.start("watch", "--exec", f'"{sys.executable}" record.py'))
    eventually(lambda: watch.errors.count("exited with 3") == 2)
    (variables, given), _ = map(json.loads, (bob.folder / "calls").read_text().splitlines())
    assert variables == {
        "MAILBOX_AGENT_ID": "bob",
        "MAILBOX_EVENT": "received",
        "MAILBOX_EVENT_ID": first,
        "MAILBOX_EVENT_FROM": "alice",
        "MAILBOX_EVENT_TO": "bob",
        "MAILBOX_EVENT_SUBJECT": subject,
        "MAILBOX_EVENT_CORRELATION_ID": "",
    }
    assert given == bob.files("inbox")[0].read_text(encoding="utf-8")
    assert not (bob.folder / "made").exists()
    watch.process.kill()
    assert [line.split()[0] for line in watch.rest()] == ["received"] * 2


def test_a_flood_while_its_reader_is_stalled_comes_whole(bob):
    drop(bob.box / "inbox", id="first")
    process = bob.start("watch", "--format", "json", bufsize=0)
    process.stdout.readline()
    ids = {f"m{number}" for number in range(4000)}
    for one in ids:
        drop(bob.box / "inbox", id=one)
    watch = Lines(process)
    assert {watch.json()["id"] for _ in ids} == ids


def test_without_file_events_the_poll_finds_everything(alice, bob):
    alice.send("bob", "First")
    watch = Lines(bob.start("watch", command=patched(code=_WITHOUT_EVENTS)))
    assert watch.line().endswith("First")
    alice.send("bob", "Second")
    assert watch.line().endswith("Second")


@pytest.mark.posix
def test_ctrl_c_and_a_closed_pipe_end_it_with_one_line(alice, bob):
    alice.send("bob")
    watch = Lines(bob.start("watch"))
    watch.line()
    watch.process.send_signal(signal.SIGINT)
    assert (watch.rest(), watch.process.returncode) == ([], 130)
    process = bob.start("watch", stdin=subprocess.DEVNULL)
    process.stdout.readline()
    process.stdout.close()
    alice.send("bob")
    assert process.wait(60) == 1
    assert process.stderr.read().startswith(b"Error: Cannot write the output")
