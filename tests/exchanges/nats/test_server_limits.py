"""What is kept on the server, its limits, and `doctor`."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ainbox import BusyError
from ainbox._api import context_of
from ainbox._exchanges.nats import parts

from support import eventually, letter
from support.nats_servers import Relay, Server, cluster, free_port

_AN_HOUR_AHEAD = """
import time
real = time.time
time.time = lambda: real() + 3600
from ainbox.__main__ import main
main()
"""


def parts_on(server, team):
    return [subject for subject in server.subjects(f"KV_ainbox_{team}") if "=parts" in subject]


def findings(one, check, **options):
    report = one.json("doctor", status=None, **options)
    return [(found["status"], found["message"]) for found in report["findings"] if found["check"] == check]


def test_a_body_larger_than_a_payload_leaves_nothing_behind(alice, bob, tmp_path):
    body = "0123456789" * 20_000
    with Server(tmp_path / "server", "max_payload: 16KB") as server:
        alice.api(shared=server.url()).send("bob", "Large", body, now=True)
        assert len(parts_on(server, "team")) > 10
        assert bob.api(shared=server.url()).read().body == f"{body}\n"
        exchange = context_of(alice.api(shared=server.url())).exchange
        for value in ({"text": body}, {"text": body[1:]}, {}):
            assert exchange.put("things", "k", value, replacing=exchange.get("things", "k"))
        assert parts_on(server, "team") == server.subjects("ainbox_team") == []


def test_only_the_parts_of_a_writer_that_died_are_cleared(
    alice, bob, nats_server, nats_team, over_nats, monkeypatch
):
    exchange = context_of(alice.api()).exchange
    alice.api().send("carol", "Waiting", "x" * 2**20, now=True)
    in_use = parts_on(nats_server, nats_team)
    exchange.team.parts.pack(f"ainbox.{nats_team}.mail.never", b"x" * 2**20, {})
    for is_a_day_later in (False, True):
        monkeypatch.setattr(parts, "_ABANDONED_SECONDS", -5 if is_a_day_later else 3600)
        alice.api().send("bob", "Large", "x" * 2**20, now=True)
        bob.api().sync()
        assert (parts_on(nats_server, nats_team) == in_use) == is_a_day_later


def test_a_repeat_after_the_servers_window_is_still_one_message(
    alice, bob, nats_server, nats_team, over_nats
):
    exchange, stream = context_of(alice.api()).exchange, f"ainbox_{nats_team}"
    exchange.check_writable()
    config = nats_server.api(f"STREAM.INFO.{stream}")["config"]
    nats_server.api(f"STREAM.UPDATE.{stream}", **{**config, "duplicate_window": 10**8})
    sent = alice.api().send("bob", "Plan", now=True)
    header = {"Nats-Msg-Id": "marks the window"}

    def has_window_passed():
        nats_server.publish(f"ainbox.{nats_team}.mail.other", b"", header)
        return nats_server.api(f"STREAM.INFO.{stream}")["state"]["messages"] > 2

    eventually(has_window_passed)
    assert exchange.publish(sent) == []
    assert exchange.backlogs()["bob"].size == 1


@pytest.mark.parametrize(
    ("data", "headers", "cause"),
    [
        (b"\xff no letter", None, "UTF-8"),
        (letter(to="carol").encode(), None, "does not match"),
        (b"", {"Ainbox-Parts": f"{'0' * 24} 2 {'0' * 64}"}, "parts are missing"),
    ],
    ids=["bytes", "recipient", "parts"],
)
def test_a_damaged_message_is_reported_once_and_kept(
    alice, bob, nats_server, nats_team, over_nats, data, headers, cause
):
    subject = f"ainbox.{nats_team}.mail.bob.plain.0.0_0"
    context_of(alice.api()).exchange.check_writable()
    nats_server.publish(subject, data, headers)
    alice.api().send("bob", "Plan", now=True)
    warnings = []
    for _ in range(2):
        assert [one.subject for one in bob.api(on_warning=warnings.append).list()] == ["Plan"]
    (warning,) = warnings
    assert cause in warning
    assert f"stream ainbox_{nats_team}, message 1" in warning
    assert nats_server.subjects(f"ainbox_{nats_team}") == [subject]


def test_records_are_keys_that_any_nats_client_can_read_and_damage(alice, nats_server, nats_team, over_nats):
    exchange = context_of(alice.api()).exchange
    exchange.put("things", "a.B", {"n": 1}, replacing=None)

    async def meddle(client):
        bucket = await client.jetstream().key_value(f"ainbox_{nats_team}")
        value = (await bucket.get("things.a=2e=42")).value
        await bucket.put("things.a=2e=42", b"[")
        return json.loads(value), (await bucket.status()).stream_info.config.allow_direct

    assert nats_server.client(meddle) == ({"key": "a.B", "value": {"n": 1}}, False)
    (damaged,) = exchange.records("things")
    assert (damaged.key, damaged.value) == ("a.B", None)
    assert exchange.put("things", "a.B", {}, replacing=damaged)


def test_racing_swaps_on_three_servers_lose_no_update(alice, tmp_path, monkeypatch):
    """Servers before 2.9.21 check the revision before they replicate, and so let several through."""
    monkeypatch.setenv("MAILBOX_NATS_REPLICAS", "3")

    def count_up(number):
        exchange = context_of(alice.api(shared=servers[number % 3].url())).exchange
        while True:
            record = exchange.get("things", "n")
            if exchange.put("things", "n", {"n": record.value["n"] + 1 if record else 1}, replacing=record):
                return

    def is_set_up():
        try:
            context_of(alice.api(shared=servers[0].url())).exchange.check_writable()
        except BusyError:
            return False
        return True

    with cluster(tmp_path) as servers, ThreadPoolExecutor(6) as pool:
        eventually(is_set_up)
        list(pool.map(count_up, range(60)))
        assert context_of(alice.api(shared=servers[0].url())).exchange.get("things", "n").value == {"n": 60}
        assert "3 copies" in findings(alice, "nats", env={"MAILBOX_SHARED": servers[0].url()})[0][1]


def test_doctor_checks_the_connection_the_clocks_and_the_replicas(alice, over_nats):
    assert findings(alice, "clocks")[0][0] == "ok"
    skewed = {"command": [sys.executable, "-c", _AN_HOUR_AHEAD], "env": {"MAILBOX_NATS_REPLICAS": 3}}
    report = alice.run("doctor", status=1, **skewed).out
    assert "s ahead of the server's" in report
    assert "nats_replicas is 3" in report
    ((status, message),) = findings(
        alice, "exchange", env={"MAILBOX_SHARED": f"nats://127.0.0.1:{free_port()}/t"}
    )
    assert (status, "refused" in message) == ("fault", True)


@pytest.mark.parametrize(
    ("value", "status", "cause"), [("3", 6, "run a cluster"), ("many", 3, "from 1 to 5")]
)
def test_replicas_that_cannot_be_had_are_explained(alice, over_nats, value, status, cause):
    env = {"MAILBOX_NATS_REPLICAS": value}
    alice.run("send", "--to", "bob", "--subject", "Plan", "--body", "Hi.", env=env)
    assert cause in alice.fails(status, "sync", env=env)


def test_a_stream_is_read_only_once_it_has_stored_something(alice, nats_server, nats_team):
    """A 2.9 server crashes if the read comes while another agent is having the stream made."""
    with Relay(nats_server) as relay:
        exchange = context_of(alice.api(shared=f"nats://{relay.address}/{nats_team}")).exchange
        for prepare in (lambda: None, exchange.team.bucket.ensure):
            prepare()
            assert (exchange.get("notes", "first"), exchange.records("notes")) == (None, [])
            assert b"MSG.GET" not in relay.sent
            assert b"subjects_filter" not in relay.sent
        assert exchange.put("notes", "first", {"n": 1}, replacing=None)
        assert exchange.get("notes", "first").value == {"n": 1}
        assert b"MSG.GET" in relay.sent
