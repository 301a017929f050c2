"""An agent of 0.3.0 and one of today, both running at once on one exchange."""

import pytest

from support import MAILBOX, eventually, finish

pytestmark = pytest.mark.posix


@pytest.mark.parametrize("where", ["folder", pytest.param("nats", marks=pytest.mark.slow)])
@pytest.mark.parametrize("who_is_old", ["alice", "bob"])
def test_one_asks_and_the_other_sees_it_wait_and_answers(alice, bob, release_0_3, who_is_old, where, request):
    if where == "nats":
        request.getfixturevalue("over_nats")
    old, new = {"command": release_0_3.command}, {"command": MAILBOX}
    as_alice, as_bob = (old, new) if who_is_old == "alice" else (new, old)
    assert alice.json("--version", **old)["version"] == "0.3.0"

    def state_of(name, seen_by, **options):
        return {one["name"]: one["state"] for one in seen_by.json("status", **options)["agents"]}.get(name)

    waiting = bob.start("wait", "--format=json", **as_bob)
    eventually(lambda: state_of("bob", alice, **as_alice) == "waiting")
    asking = alice.start("ask", "--to", "bob", "--subject", "Which port?", "--body", "Say.", **as_alice)
    question = finish(waiting).json()["id"]
    eventually(lambda: state_of("alice", bob, **as_bob) == "waiting")
    assert bob.json("read", **as_bob)["subject"] == "Which port?"
    bob.run("reply", "--id", question, "--body", "Port 4821.", **as_bob)
    assert "Port 4821." in finish(asking).out
    assert alice.json("status", "--id", question, **as_alice)["state"] == "read"


def test_init_renews_the_guides_that_0_3_wrote_but_not_an_edited_one(alice, home, release_0_3):
    without_hosts = {"PATH": home}
    alice.run("init", "-g", command=release_0_3.command, env=without_hosts)
    guides = [folder / "MAILBOX.md" for folder in (home / ".agents", alice.folder / ".claude")]
    assert ["mailbox next" in guide.read_text() for guide in guides] == [False, False]
    edited = alice.folder / ".agents" / "MAILBOX.md"
    edited.write_text(own := edited.read_text().replace("--timeout 60", "--timeout 90"))
    alice.run("init", "-g", env=without_hosts)
    assert ["mailbox next" in guide.read_text() for guide in guides] == [True, True]
    assert edited.read_text() == own
