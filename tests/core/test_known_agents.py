"""An agent that has gone does not stay in `@all`."""


def known(one):
    return sorted(entry["name"] for entry in one.json("who"))


def test_a_renamed_workspace_leaves_no_ghost_and_points_to_its_mail(alice, agent):
    shop = agent("shop")
    alice.send("shop")
    shop.run("list")
    assert "`mailbox read --all --as shop`" in shop.run("config", "--set", "agent_id", "lead").err
    assert known(alice) == ["alice", "lead"]
    assert shop.json("read", "--all", "--as", "shop")[0]["subject"] == "Hello"


def test_a_name_that_another_workspace_has_too_keeps_its_place_and_its_mail(alice, agent):
    one, other = agent("app"), agent("other")
    one.run("init")
    other.run("config", "--set", "agent_id", "app")
    alice.send("app")
    other.run("config", "--set", "agent_id", "second")
    assert known(alice) == ["alice", "app", "second"]
    assert one.subjects() == ["Hello"]


def test_joining_a_team_leaves_the_former_exchange(alice, bob):
    bob.run("init")
    bob.run("init", "--team", "shop")
    assert known(alice) == ["alice"]


def test_a_forgotten_agent_is_out_of_all_until_it_is_seen_again(alice, bob, agent):
    agent("carol").run("list")
    bob.run("list")
    alice.send("bob")
    assert "Did you mean 'carol'?" in alice.fails(1, "who", "--forget", "bob,carl")
    assert known(alice) == ["alice", "bob", "carol"]
    alice.run("who", "--forget", "bob")
    assert [copy["to"] for copy in alice.json("send", "--to", "@all", "--subject", "s")] == ["carol"]
    assert bob.subjects() == ["Hello"]
    assert known(alice) == ["alice", "bob", "carol"]
