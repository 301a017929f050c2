"""Groups, keys and seals need nothing of an exchange but its interface."""

from support import ballots
from support.crypto import require_signed, with_keys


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
