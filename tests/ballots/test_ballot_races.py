"""Processes that race each other, or die at every step, leave one outcome."""

import sys

import pytest

from ainbox._ballots import api

from support import finish
from support.ballots import create, folder_of, old_vote, outcomes, read, shared, show
from support.crashes.stops import kills

# Acts on each id that comes on stdin, and prints the status that it saw.
_RACER = """
import sys
from ainbox import InvalidValueError, Mailbox
from ainbox._ballots import api
box, act = Mailbox(), sys.argv[1]
print(flush=True)
for line in sys.stdin:
    try:
        if act == "show":
            result = api.show(box, "motion", line.strip())
        elif act in ("yes", "no"):
            result = api.vote(box, "motion", line.strip(), act)
        else:
            result = api.close(box, "motion", line.strip(), status=act)
        print(result["motion"]["status"], flush=True)
    except InvalidValueError:
        print("refused", flush=True)
"""


def test_votes_racing_closes_give_one_outcome(agent):
    acts = ["yes", "yes", "yes", "no", "cancelled", "accepted", "show"]
    agents = [agent(f"agent{number}") for number in range(len(acts))]
    voters = [one.name for one in agents[:4]]
    racers = [
        one.start(act, command=[sys.executable, "-c", _RACER]) for one, act in zip(agents, acts, strict=True)
    ]
    for racer in racers:
        racer.stdout.readline()
    rounds = 12
    for number in range(rounds):
        motion = create(agents[0], "motion", voters, quorum=3)
        for racer in racers[number % 7 :] + racers[: number % 7]:
            racer.stdin.write(f"{motion}\n".encode())
            racer.stdin.flush()
        seen = [racer.stdout.readline().decode().strip() for racer in racers]
        mirrored = {path.stem: read(path) for path in folder_of("motion", motion).glob("*.json")}
        tally = show(agents[0], "motion", motion)
        assert set(seen) - {"open", "refused"} == {tally["status"]}
        assert tally["voters"] == [name for name, saw in zip(voters, seen, strict=False) if saw != "refused"]
        assert seen[4:6] == [act if act == tally["status"] else "refused" for act in acts[4:6]]
        assert (mirrored.pop("definition")["status"], sorted(mirrored)) == (tally["status"], tally["voters"])
        assert api.gate(agents[0].api(), "deploy")["passed"] == (tally["status"] == "accepted")
    assert [finish(racer).status for racer in racers] == len(racers) * [0]
    assert [len(outcomes(one)) for one in agents] == 4 * [rounds] + 3 * [0]


@pytest.mark.posix
@pytest.mark.parametrize("by_0_2", [False, True])
def test_a_changed_vote_that_was_stored_is_not_undone_by_the_old_file(alice, by_0_2):
    poll = create(alice, "poll", [])
    if by_0_2:
        old_vote("poll", poll, "alice", "tabs")
    else:
        api.vote(alice.api(), "poll", poll, "tabs")
    outdated_files = 0
    for _ in kills(alice, "vote-poll", "--id", poll, "--option=spaces"):
        file = folder_of("poll", poll) / "alice.json"
        stored = [
            vote["option"] for vote in read(shared() / "records/polls" / f"{poll}.json")["value"]["votes"]
        ]
        outdated_files += stored == ["spaces"] and read(file)["option"] == "tabs"
        assert show(alice, "poll", poll)["winner"] == read(file)["option"] == (stored or ["tabs"])[0]
    assert outdated_files


@pytest.mark.posix
def test_a_close_killed_at_any_step_is_announced_once(alice, bob, agent):
    motion, carol = create(alice, "motion", ["bob"]), agent("carol")
    for _ in kills(bob, "close-motion", "--id", motion):
        alice.api().sync()  # What the dead process did send is taken before anyone sends it again.
        has_ended = not [notice for notice in carol.notices() if notice.kind == "gate"]
        assert [outcomes(one) for one in (alice, bob)] == 2 * [has_ended * ["Motion cancelled: Ship"]]
