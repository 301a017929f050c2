"""Groups, keys and seals need nothing of an exchange but its interface."""

from support import ballots, finish
from support.crypto import require_signed, with_keys


def test_next_opens_sealed_mail_and_stores_none_of_its_text(over_nats, alice, bob, agent, home):
    with_keys(alice, bob)
    require_signed(home)
    agent("dave").send("bob", "Unsigned")
    waiting = bob.start("next", "--format", "json")
    alice.send("bob", "Secret", "--encrypt", body="hidden " * 2000)
    (item,) = finish(waiting).json()["items"]
    assert (item["subject"], item["body"][:7]) == ("Secret", "hidden ")
    assert f"read --id {item['id']} > FILE" in item["body"]
    assert not [path for path in bob.box.rglob("*") if path.is_file() and b"hidden" in path.read_bytes()]
    bob.run("reply", "--id", item["id"], "--body", "Seen.")
    motion = ballots.create(bob, "motion", ["alice"])
    assert [(one["kind"], one["id"] == motion) for one in alice.json("next")["items"]] == [
        ("vote", True),
        ("mail", False),
    ]


def test_a_sealed_broadcast_of_the_largest_size_and_a_signed_motion(over_nats, alice, bob, agent, home):
    with_keys(alice, bob, carol := agent("carol"))
    require_signed(home)
    alice.run("group", "add", "team", "bob", "carol")
    body = "x" * (10 * 1024 * 1024)
    alice.send("@team", "Large", "--encrypt", body=body)
    agent("dave").send("bob", "Unsigned")
    assert bob.subjects() == ["Large"]
    read = carol.api().read()
    assert (read.signature, read.encrypted, read.body == f"{body}\n") == ("verified", True, True)
    ballots.decided(alice, "yes", ref="v1")
    bob.run("gate", "--scope", "deploy", "--ref", "v1")
    assert ballots.outcomes(alice) == ["Motion accepted: Ship"]
