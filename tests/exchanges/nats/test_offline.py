"""A server that is down, frozen or full, and replies that are lost."""

import itertools
import subprocess
import sys
from types import SimpleNamespace

import pytest

from ainbox import UnreachableError
from ainbox._api import context_of
from ainbox._core.system import time_limit
from ainbox._core.wait import Watcher
from ainbox._exchanges.nats import backoff, client
from ainbox._watch.notice_feed import NoticeFeed

from support import eventually, finish
from support.hooks import HostSession
from support.nats_servers import Relay, Server, free_port

# Dies with mail in hand that it has not acknowledged.
_DYING_READER = """
import os
from ainbox import Mailbox
from ainbox._api import context_of
with next(claims := context_of(Mailbox()).exchange.claims("bob")) as claim:
    os._exit(len(claim.parcels))
"""
_WITHOUT_THE_EXTRA = "import sys; sys.modules['nats'] = None; from ainbox.__main__ import main; main()"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Not started yet."""
    server = Server(tmp_path / "server")
    monkeypatch.setenv("MAILBOX_SHARED", server.url())
    yield server
    server.kill()


@pytest.fixture
def relay(nats_server, nats_team, monkeypatch):
    """A request is repeated only when the relay hangs up, however slow the machine is."""
    monkeypatch.setattr(client, "_FIRST_TIMEOUT_SECONDS", 100)
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 100)
    with Relay(nats_server) as relay:
        monkeypatch.setenv("MAILBOX_SHARED", f"nats://{relay.address}/{nats_team}")
        yield relay


def test_send_queues_and_a_later_sync_completes_it_once(alice, bob, server):
    result = alice.run("send", "--now", "--to", "bob", "--subject", "Plan", "--body", "Hi.")
    assert "stays queued" in result.err
    assert f"{server.url()}: " in alice.fails(6, "sync")
    assert "refused" in alice.fails(6, "ask", "--to", "bob", "--subject", "Which?", "--body", "A or B")
    assert len(alice.files("outbox")) == 1
    server.start()
    assert [alice.json("sync")["pushed"] for _ in range(2)] == [1, 0]
    assert bob.subjects() == ["Plan"]
    server.kill()
    assert "Plan" in bob.run("read").out


def test_mail_outlasts_a_restart_and_a_waiter_carries_on(alice, bob, server):
    server.start()
    alice.send("bob", "Read before")
    bob.run("read")
    alice.send("carol", "Waiting")
    waiting = bob.start("wait", "--timeout", 100)
    eventually(lambda: server.api("CONSUMER.INFO.ainbox_team.bob")["num_ack_pending"] == 0)
    server.kill()
    assert b"not pulled" in eventually(
        lambda: (line := waiting.stderr.readline()) and b"pulled" in line and line
    )
    server.start()
    alice.send("bob", "After")
    assert "After" in finish(waiting).out
    assert (bob.subjects(), "Waiting" in alice.run("list", "--as", "carol").out) == (["After"], True)


def test_a_server_that_lost_its_streams_gets_new_ones(alice, bob, nats_server, nats_team, over_nats):
    sender, reader = alice.api(), bob.api()
    for subject in ("First", "Second"):
        sender.send("bob", subject, now=True)
        assert reader.read().subject == subject
        for stream in (f"ainbox_{nats_team}", f"KV_ainbox_{nats_team}"):
            assert nats_server.api(f"STREAM.DELETE.{stream}")["success"]


def test_one_server_that_answers_is_enough(alice, bob, nats_server, nats_team, monkeypatch):
    monkeypatch.setenv("MAILBOX_SHARED", f"nats://127.0.0.1:{free_port()},{nats_server.address}/{nats_team}")
    alice.send("bob", "Plan")
    assert bob.subjects() == ["Plan"]


def test_what_a_dead_reader_held_comes_to_the_next_at_once(alice, bob, over_nats):
    for subject in "AB":
        alice.api().send("bob", subject, now=True)
    assert subprocess.run([sys.executable, "-c", _DYING_READER], cwd=bob.folder, check=False).returncode == 2
    assert bob.subjects() == ["A", "B"]


def test_what_another_machine_holds_is_left_to_it(alice, bob, over_nats, tmp_path):
    alice.api().send("bob", "Plan", now=True)
    claims = context_of(bob.api()).exchange.claims("bob")
    with next(claims):
        assert bob.json("sync", env={"XDG_CACHE_HOME": tmp_path, "LOCALAPPDATA": tmp_path})["pulled"] == 0
    claims.close()
    assert bob.subjects() == ["Plan"]


def test_mail_is_acknowledged_only_once_it_is_in_the_inbox(alice, bob, over_nats):
    alice.api().send("bob", "Plan", now=True)
    bob.box.mkdir()
    (bob.box / "inbox").write_text("in the way")
    bob.fails(1, "sync")
    (bob.box / "inbox").unlink()
    assert bob.subjects() == ["Plan"]


def test_mail_that_the_server_has_no_room_for_stays_in_the_outbox(
    alice, bob, nats_server, nats_team, over_nats
):
    alice.api().send("bob", "First", now=True)
    nats_server.reconfigure(f"ainbox_{nats_team}", max_msgs=1)
    alice.api().send("bob", "Second")
    assert "maximum messages" in alice.fails(6, "sync")
    assert len(alice.files("outbox")) == 1
    nats_server.reconfigure(f"ainbox_{nats_team}", max_msgs=-1)
    alice.run("sync")
    assert bob.subjects() == ["First", "Second"]


def test_a_message_whose_reply_is_lost_is_stored_once(
    alice, bob, relay, nats_server, nats_team, agent, tmp_path
):
    """Even if it is taken between the two tries, so that only the server's memory of its id can tell."""
    direct = nats_server.url(nats_team)
    context_of(alice.api()).exchange.check_writable()
    alice.api().send("bob", "Plan")
    relay.doomed, relay.meanwhile = b"subject: Plan", lambda: bob.api(shared=direct).sync()
    assert alice.api().sync().pushed == 1
    assert relay.sent.count(b"subject: Plan") == 2
    assert len(bob.files("inbox")) == 1
    assert agent("bob", folder=tmp_path).api().list() == []


@pytest.mark.parametrize("doomed", [b"CONSUMER.MSG.NEXT", b"+ACK"], ids=["delivery", "acknowledgement"])
def test_a_pull_whose_reply_is_lost_completes(alice, bob, relay, doomed):
    alice.api().send("bob", "Plan", now=True)
    relay.doomed = doomed
    assert [bob.api().sync().pulled for _ in range(2)] == [1, 0]
    assert relay.doomed is None


@pytest.mark.parametrize("later_writes", [0, 3, 40])
def test_a_swap_whose_reply_is_lost_is_never_called_a_failure(
    alice, relay, nats_server, nats_team, later_writes
):
    exchange = context_of(alice.api()).exchange
    other = context_of(alice.api(shared=nats_server.url(nats_team))).exchange

    def write_on():
        for number in range(later_writes):
            other.put("things", "k", {"n": number}, replacing=other.get("things", "k"))

    exchange.put("things", "k", {}, replacing=None)
    old = exchange.get("things", "k")
    relay.doomed, relay.meanwhile = b"xylophone", write_on
    if later_writes > 32:
        with pytest.raises(UnreachableError, match="may have been made"):
            exchange.put("things", "k", {"word": "xylophone"}, replacing=old)
    else:
        assert exchange.put("things", "k", {"word": "xylophone"}, replacing=old)


def test_a_quiet_waiter_does_not_keep_asking(bob, relay):
    with Watcher(context_of(mailbox := bob.api())) as watcher:
        feed = NoticeFeed(mailbox, watcher)

        def asks_nothing():
            before = relay.sent.count(b"PUB ")
            assert [feed.look() for _ in range(10)] == [[]] * 10
            return relay.sent.count(b"PUB ") == before

        eventually(asks_nothing)


@pytest.mark.posix
def test_a_hook_gives_up_on_a_frozen_server_and_then_leaves_it_alone(alice, bob, home, server):
    server.start()
    bob.run("init")
    alice.api().send("bob", "Pulled before", now=True)
    bob.api().sync()
    alice.api().send("bob", "Plan", now=True)
    sessions = (HostSession(bob, id=f"s{number}") for number in itertools.count())
    showing_imports = {"command": [sys.executable, "-X", "importtime", "-m", "ainbox"]}

    def is_left_alone():
        errors = next(sessions).hook("tool", options=showing_imports).err
        return "hooks leave it alone" in errors and "nats.aio" not in errors

    with server.frozen():
        first = next(sessions).hook("tool")
        assert "longer than a hook may wait" in first.err
        assert "Pulled before" in first.out
        eventually(is_left_alone)
    assert bob.json("sync")["pulled"] == 1
    assert list(home.rglob("backoff")) == []


@pytest.mark.parametrize("reached", ["nothing", "no mail", "mail"])
def test_a_hook_that_runs_out_of_time_pauses_the_next_only_if_it_never_got_to_the_mail(
    alice, bob, home, over_nats, monkeypatch, reached
):
    alice.api().send("bob" if reached == "mail" else "carol", "Plan", now=True)
    monkeypatch.setattr(client, "_have_served", set())
    monkeypatch.setattr(time_limit, "_seconds_left", 100)
    exchange = context_of(bob.api()).exchange

    def run_out():
        for claiming in () if reached == "nothing" else exchange.claims("bob"):
            with claiming as claim:
                time_limit.limit_to(0)
                claim.acknowledge(*claim.parcels)
        time_limit.limit_to(0)
        exchange.get("things", "k")

    with pytest.raises(UnreachableError, match="longer than a hook may wait"):
        run_out()
    assert bool(list(home.rglob("backoff"))) == (reached == "nothing")


def test_the_pause_doubles_while_failures_follow_each_other(tmp_path, monkeypatch):
    path, now, pauses = str(tmp_path / "backoff"), [1000.0], []
    monkeypatch.setattr(backoff, "time", SimpleNamespace(time=lambda: now[0]))
    for quiet in (0, 0, 0, 0, 0, 0, 3600, 0):
        backoff.note_failure(path)
        pauses.append(backoff.seconds_left(path))
        now[0] += pauses[-1] + quiet
    assert pauses == [5, 10, 20, 40, 80, 120, 120, 5]


def test_a_server_without_jetstream_is_named_as_the_cause(alice, tmp_path):
    with Server(tmp_path / "server", jetstream=False) as server:
        assert "jetstream" in alice.fails(6, "sync", env={"MAILBOX_SHARED": server.url()}).lower()


def test_without_the_extra_mail_is_queued_and_sync_says_what_to_install(alice, over_nats):
    command = [sys.executable, "-c", _WITHOUT_THE_EXTRA]
    alice.run("send", "--to", "bob", "--subject", "Plan", "--body", "Hi.", command=command)
    assert "nats-py" in alice.fails(1, "sync", command=command)
    assert len(alice.files("outbox")) == 1
