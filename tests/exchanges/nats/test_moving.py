"""`mailbox exchange move`."""

from dataclasses import replace

import pytest

from ainbox._api import context_of

from support import drop, messages_in
from support.crashes import forked
from support.crashes.stops import kills
from support.nats_servers import free_port


@pytest.fixture
def url(nats_server, nats_team):
    return nats_server.url(nats_team)


def exchange_at(one, shared=None):
    return context_of(one.api(shared=shared)).exchange


def put(exchange, key, value):
    assert exchange.put("a-plugins-own", key, {"v": value}, replacing=exchange.get("a-plugins-own", key))


def values(exchange):
    return {record.key: record.value["v"] for record in exchange.records("a-plugins-own")}


def test_work_goes_on_where_it_was_moved_to(alice, bob, agent, exchange, url):
    motion = alice.json("create-motion", "--title", "Deploy", "--scope", "deploy", "--participant", "bob")[
        "id"
    ]
    alice.run("group", "add", "reviewers", "bob")
    alice.api().send("bob", "Large", "x" * 2**21, now=True)
    drop(exchange, to="carol", subject="Stale", extra="expires_at: 2026-05-02T10:00:00Z\n")
    result = alice.run("exchange", "move", url)
    assert result.out.startswith("Moved 3 messages and ")
    assert messages_in(exchange) == []
    alice.run(*result.out.partition("To use it: mailbox ")[2].split())
    assert alice.json("config")["shared_mailbox_path"] == url
    alice.run("gate", "--scope", "deploy", status=4)
    bob.run("vote-motion", "--id", motion, "--vote", "yes")
    alice.run("gate", "--scope", "deploy")
    alice.send("@reviewers", "Moved")
    assert set(bob.subjects()) == {"Motion open: Deploy", "Large", "Motion accepted: Deploy", "Moved"}
    assert agent("dlq").subjects() == ["Expired: Stale"]


def test_a_repeat_carries_what_changed_and_keeps_what_the_target_did(alice, url):
    old, new = exchange_at(alice), exchange_at(alice, url)
    keys = ["same", "changed-old", "changed-new", "changed-both", "deleted-old", "deleted-new"]
    for key in keys:
        put(old, key, "first")
    assert alice.json("exchange", "move", url)["records"] == len(keys)
    for exchange, side in ((old, "old"), (new, "new")):
        for key in (f"changed-{side}", "changed-both", f"added-{side}"):
            put(exchange, key, side)
        exchange.delete("a-plugins-own", exchange.get("a-plugins-own", f"deleted-{side}"))
    second, third = (alice.json("exchange", "move", url) for _ in range(2))
    assert (second["records"], third["records"]) == (3, 0)
    assert second["kept"] == [{"collection": "a-plugins-own", "key": "changed-both"}]
    assert values(new) == {
        "same": "first",
        "changed-old": "old",
        "added-old": "old",
        "changed-new": "new",
        "added-new": "new",
        "changed-both": "new",
    }


def test_there_and_back_and_there_again(alice, bob, home, url):
    folder, name = home / ".mailbox", "é" * 128
    alice.api().send(["bob", name], "Plan", now=True)
    put(exchange_at(alice), "k", "first")
    assert alice.json("exchange", "move", url)["messages"] == 2
    put(exchange_at(alice, url), "k", "second")
    assert alice.json("exchange", "move", folder, "--from", url)["messages"] == 2
    assert values(exchange_at(alice)) == {"k": "second"}
    assert alice.json("exchange", "move", url)["messages"] == 2
    assert exchange_at(alice, url).recipients() == ["bob", name]


@pytest.mark.posix
def test_a_move_that_is_killed_at_any_step_loses_nothing(alice, bob, exchange, home):
    target = home / "new"
    for subject in "ABC":
        drop(exchange, id=subject, subject=subject)
    for _ in kills(alice, "exchange", "move", target):
        places = [*messages_in(exchange), *messages_in(target / "shared" / "outbox")]
        assert len({path.name for path in places}) == 3
        assert forked.run(forked.mailbox(alice, "exchange", "move", target)).status == 0
        assert (messages_in(exchange), len(messages_in(target / "shared" / "outbox"))) == ([], 3)
    assert (messages_in(exchange), len(bob.api(shared=target).list())) == ([], 3)


def test_nothing_moves_onto_itself_or_to_a_server_that_is_down(alice, bob, url, monkeypatch):
    monkeypatch.setenv("MAILBOX_SHARED", url)
    alice.api().send("bob", "Plan", now=True)
    assert "the mail is in" in alice.fails(3, "exchange", "move", url.replace("127.0.0.1", "localhost"))
    assert "xylophone" not in alice.fails(
        6, "exchange", "move", f"nats://a:xylophone@127.0.0.1:{free_port()}/t"
    )
    assert "no exchange" in alice.fails(1, "exchange", "move", url, "--from", "mistyped")
    alice.fails(3, "exchange", "move", " ")
    assert bob.subjects() == ["Plan"]


@pytest.mark.parametrize("typed", ["127.0.0.1:4222/team", "nats:/127.0.0.1/team"])
def test_a_mistyped_url_is_not_taken_for_a_folder(alice, exchange, typed):
    drop(exchange)
    assert "nats://" in alice.fails(3, "exchange", "move", typed)
    assert len(messages_in(exchange)) == 1


def test_what_cannot_be_moved_is_named_and_stays(alice, exchange, url):
    (sent,) = alice.api().send("bob", "Plan", now=True)
    exchange_at(alice, url).publish([replace(sent, body="Another.\n")])
    drop(exchange, "no letter", name="junk.md")
    (exchange.parent / "records" / "agents" / "carol.json").write_text("[")
    result = alice.json("exchange", "move", url)
    assert (result["messages"], len(result["skipped"]), len(messages_in(exchange))) == (0, 3, 2)
