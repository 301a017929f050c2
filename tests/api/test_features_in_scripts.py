"""`Mailbox.ballots` and `Mailbox.reservations`, on the same records as the commands."""

from datetime import timedelta
from pathlib import Path

import pytest

from ainbox import ConflictError, InvalidValueError, Mailbox, NotFoundError, StorageError, TimedOutError


def test_a_gate_is_false_until_its_motion_is_accepted(alice, bob):
    ballots = alice.api().ballots
    motion = ballots.create("motion", "Ship", participants="bob", scope="main")
    shut = ballots.gate("main", timeout=0.01)
    assert (bool(shut), shut.waiting_for) == (False, ["bob"])
    with pytest.raises(TimedOutError):
        ballots.wait(motion.id, timeout=0)
    bob.run("vote-motion", "--id", motion.id, "--vote", "yes")
    assert ballots.wait(motion.id).status == "accepted"
    assert ballots.gate("main", require="bob")
    assert not ballots.gate("main", require="carol")
    assert not ballots.gate("main", ref="v2")


def test_a_vote_by_the_correlation_id_of_the_invitation(alice, bob):
    ballots = alice.api().ballots
    poll = ballots.create("poll", "Which?", choices=["a", "b"], participants=["bob", "carol"])
    voted = bob.api().ballots.vote(bob.api().read().correlation_id, "b")
    assert (voted.votes, voted.remaining_voters) == ({"a": 0, "b": 1}, ["carol"])
    assert ballots.list(status="open") == [ballots.get(poll.id)] == [voted]
    assert ballots.close(poll.id).status == "closed"
    assert ballots.list(status="open") == ballots.list("motion") == []


@pytest.mark.parametrize(
    ("id", "error"), [(" ", InvalidValueError), ("0123abcd", NotFoundError), ("../x", NotFoundError)]
)
def test_an_id_that_names_no_ballot(alice, id, error):
    with pytest.raises(error):
        alice.api().ballots.vote(id, "yes")


def test_reserving_and_releasing(alice):
    mine = alice.api().reservations
    theirs = Mailbox(alice.api().workspace, "bob").reservations
    (held,) = mine.reserve(Path("src/a.py"), ttl=timedelta(hours=2), reason="Parser")
    assert (held.pattern, held.holder, held.reason) == ("src/a.py", "alice", "Parser")
    assert held.expires_at - held.since >= timedelta(hours=2)
    with pytest.raises(ConflictError, match="within"):
        theirs.reserve(["b.py", "src/**"], timeout=0.01)
    assert mine.release([]) == theirs.release() == []
    assert theirs.list() == [held]
    assert [one["pattern"] for one in alice.json("reservations")] == ["src/a.py"]
    assert theirs.release("src/**", force=True) == [held]
    assert mine.list() == []


def test_reservations_in_a_missing_workspace_raise_a_typed_error(tmp_path):
    with pytest.raises(StorageError, match="missing"):
        Mailbox(tmp_path / "missing").reservations.list()
