"""@all, groups and `reply --all`."""

import json

import pytest

from support import finish, messages_in

SEND = ("send", "--now", "--subject", "News", "--body", "Text", "--to")


@pytest.fixture
def carol(agent):
    return agent("carol")


@pytest.fixture
def team(alice, bob, carol):
    for one in (alice, bob, carol):
        one.api().who()
    return alice, bob, carol


def reached(one, *arguments):
    return [message["to"] for message in one.json(*arguments)]


def test_all_is_every_known_agent_but_the_sender_each_with_a_copy_in_one_thread(team, exchange):
    alice, bob, carol = team
    assert reached(alice, *SEND, "@all") == ["bob", "carol"]
    assert [path.read_text().splitlines()[2] for path in messages_in(exchange)] == ["to: bob", "to: carol"]
    first, second = bob.json("read"), carol.json("read")
    assert first["id"] != second["id"]
    assert first["correlation_id"] == second["correlation_id"] == first["id"]
    assert alice.subjects() == []


def test_names_and_groups_mix_and_nobody_gets_two(team):
    alice, bob, _ = team
    alice.run("group", "add", "@core", "alice,bob", "carol")
    assert reached(alice, *SEND, "bob, @core", "--to", "@all", "--correlation-id", "t") == ["bob", "carol"]
    assert [message["correlation_id"] for message in bob.json("list")] == ["t"]
    assert reached(alice, *SEND, "@core,alice") == ["bob", "carol", "alice"]


def test_groups_are_shared_and_changed_by_anyone(team):
    alice, bob, _ = team
    assert alice.run("group", "list").out == "No groups\n"
    assert "Did you mean 'carol'" in alice.run("group", "add", "../Ré views", "bob", "carl").err
    assert bob.run("group", "remove", "../Ré views", "carl").out == "@../Ré views: bob\n"
    assert alice.json("group", "list") == [{"name": "../Ré views", "members": ["bob"]}]
    assert "not in" in bob.fails(1, "group", "remove", "../Ré views", "bob", "carl")
    assert reached(alice, *SEND, "@../Ré views") == ["bob"]
    bob.run("group", "remove", "../Ré views")
    alice.fails(1, "group", "list", "../Ré views")
    alice.fails(3, "group", "add", "all", "bob")
    alice.fails(3, "group", "add", "outer", "@inner")
    assert alice.run("group").out == "No groups\n"


def test_members_added_at_once_are_all_kept(alice):
    for process in [alice.start("group", "add", "g", f"w{number}") for number in range(6)]:
        assert finish(process).status == 0
    assert alice.json("group", "list", "g")[0]["members"] == [f"w{number}" for number in range(6)]


@pytest.mark.parametrize(
    ("to", "cause"),
    [("@all", "nobody"), ("@me", "nobody but you"), ("bob,@mee", "Did you mean @me"), ("@", "is empty")],
)
def test_an_empty_or_unknown_audience_sends_nothing(alice, exchange, to, cause):
    alice.run("group", "add", "me", "alice")
    assert cause in alice.fails(3, *SEND, to)
    assert alice.files("outbox") == messages_in(exchange) == []


def test_a_question_takes_no_group(team):
    assert "one agent" in team[0].fails(3, "ask", "--to", "@all", "--subject", "s", "--body", "")


@pytest.mark.parametrize("members", ["bob", ["a\nb"], [7], ["@all"], ["\ud800"]])
def test_a_damaged_group_reaches_nobody_and_can_be_deleted(alice, exchange, members):
    for name in ("bad", "good"):
        alice.run("group", "add", name, "bob")
    record = exchange.parent / "records" / "groups" / "bad.json"
    record.write_text(json.dumps({"key": "bad", "value": {"members": members}}))
    assert "damaged" in alice.fails(1, *SEND, "@bad")
    assert alice.run("group", "list").out == "@good: bob\n"
    alice.run("group", "remove", "bad")
    assert not record.exists()


def test_reply_all_reaches_the_whole_thread(team, agent):
    alice, bob, carol = team
    alice.run(*SEND, "@all")
    question = bob.json("read")
    agent("dave").send("bob", "Me too", "--correlation-id", question["correlation_id"])
    assert reached(bob, "reply", "--id", question["id"], "--body", "Just you") == ["alice"]
    assert reached(bob, "reply", "--all", "--id", question["id"], "--body", "Yes") == [
        "alice",
        "carol",
        "dave",
    ]
    thread = carol.json("thread", "--correlation-id", question["correlation_id"])
    assert [(message["from"], message["body"]) for message in thread] == [
        ("alice", "Text\n"),
        ("bob", "Yes\n"),
    ]
    shown = alice.run("thread", "--id", question["id"]).out
    assert (shown.count("> Text"), shown.count("alice -> bob, carol: News")) == (1, 1)


def test_reply_all_with_nobody_else_is_refused(alice):
    assert "Nobody else" in alice.fails(3, "reply", "--all", "--id", alice.send("alice"), "--body", "")


def test_a_long_list_of_recipients_gives_way_to_the_group(alice, bob):
    alice.run("group", "add", "big", "bob", *(f"{'w' * 100}{number}" for number in range(12)))
    alice.run(*SEND, "@big")
    copy = bob.json("read")
    assert copy["fields"] == {"recipients": "@big"}
    assert len(reached(bob, "reply", "--all", "--id", copy["id"], "--body", "")) == 13


def test_a_repeat_with_its_key_gives_the_first_copies_though_the_audience_grew(team, agent, exchange):
    first = team[0].json(*SEND, "@all", "--send-key", "k")
    agent("aaron").run("who")
    assert team[0].json(*SEND, "@all", "--send-key", "k") == first
    assert len(messages_in(exchange)) == 2
