"""An account that requires a size for every stream, and streams that fill up."""

from contextlib import suppress

import pytest

from ainbox import UnreachableError
from ainbox._api import context_of
from ainbox._exchanges.nats.packets import Request

from support.nats_servers import Server

ACCOUNT = """
accounts { A: { jetstream { max_bytes_required: true, max_file: 16MB, disk_max_stream_bytes: 12MB },
                users: [{ user: a, password: a }] } }
no_auth_user: a
"""
STREAMS = ("ainbox_team", "KV_ainbox_team")


@pytest.fixture
def server(tmp_path, sandbox, monkeypatch):
    with Server(tmp_path / "server", ACCOUNT) as running:
        monkeypatch.setenv("MAILBOX_SHARED", running.url())
        yield running


def set_size(one, size):
    one.run("config", "-g", "--set", "nats_max_bytes", size)


def sizes(server):
    return [server.api(f"STREAM.INFO.{stream}")["config"]["max_bytes"] for stream in STREAMS]


def test_the_error_names_the_setting_that_lets_queued_mail_go(server, alice, bob):
    alice.run("send", "--to", "bob", "--subject", "Plan", "--body", "Hi.")
    assert "--set nats_max_bytes" in alice.fails(6, "sync")
    for size, status in [("13MB", 6), ("1GB", 6), ("lots", 3), ("0", 3), ("256", 3)]:
        assert "nats_max_bytes" in alice.fails(status, "sync", env={"MAILBOX_NATS_MAX_BYTES": size})
    set_size(alice, "2MB")
    alice.run("sync")
    assert bob.subjects() == ["Plan"]
    assert sizes(server) == [2 * 2**20] * 2


def test_a_full_stream_drops_nothing_and_doctor_makes_room(server, alice):
    set_size(alice, "1MB")
    team = context_of(alice.api()).exchange.team
    stored = 0
    for size in (100_000, 10_000, 1000, 1):
        with suppress(UnreachableError):
            for _ in range(200):
                team.mail.store([Request(f"{team.mail_prefix}.x.plain.0.{stored:0200}", b"x" * size)])
                stored += 1
    assert server.api("STREAM.INFO.ainbox_team")["state"]["messages"] == stored

    alice.run("send", "--to", "bob", "--subject", "Plan", "--body", "x" * 2000)
    assert "Raise nats_max_bytes" in alice.fails(6, "sync")
    set_size(alice, "2MB")
    alice.run("doctor", "--fix", status=None)
    alice.run("sync")
    assert alice.files("outbox") == []
    set_size(alice, "1MB")
    alice.run("doctor", "--fix", status=None)
    assert sizes(server) == [2 * 2**20] * 2


def test_doctor_names_a_bad_size_and_a_stream_that_drops_mail(server, alice):
    set_size(alice, "1MB")
    alice.run("doctor")
    assert "nats_max_bytes from" in alice.run("doctor", status=1, env={"MAILBOX_NATS_MAX_BYTES": "lots"}).out
    config = server.api("STREAM.INFO.ainbox_team")["config"]
    for change in ({"discard": "old"}, {"max_age": 10**13}):
        server.api("STREAM.UPDATE.ainbox_team", **config | change)
        assert "drop its oldest" in alice.run("doctor", status=1).out


def test_a_full_bucket_keeps_its_records_and_can_be_emptied_or_enlarged(server, alice):
    set_size(alice, "1MB")
    exchange, stored = context_of(alice.api()).exchange, 0
    for size in (100_000, 10_000, 1000, 1):
        with suppress(UnreachableError):
            for _ in range(200):
                exchange.put("things", f"k{stored}", {"text": "x" * size}, replacing=None)
                stored += 1
    assert len(exchange.records("things")) == stored
    assert exchange.delete("things", exchange.get("things", f"k{stored - 1}"))
    with suppress(UnreachableError):
        for number in range(200):
            exchange.team.bucket.store([Request(f"{exchange.team.key_prefix}.=filler.{number}", b"x")])
    set_size(alice, "2MB")
    alice.run("doctor", "--fix", status=None)
    assert exchange.put("things", "more", {"text": "x" * 100_000}, replacing=None)


def test_a_push_that_is_refused_leaves_no_parts_behind(server, alice):
    set_size(alice, "1MB")
    for number in range(2):
        alice.api().send("bob", f"Large {number}", "x" * 500_000)
    assert "Raise nats_max_bytes" in alice.fails(6, "sync")
    assert server.api("STREAM.INFO.KV_ainbox_team")["state"]["bytes"] < 100_000


def test_doctor_warns_of_a_stream_that_is_nearly_full(server, alice):
    set_size(alice, "1MB")
    assert "nearly full" not in alice.run("doctor").out
    for number in range(9):
        alice.api().send("bob", f"Large {number}", "x" * 100_000, now=True)
    assert "ainbox_team is nearly full" in alice.run("doctor").out
