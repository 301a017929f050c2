"""Three servers and a team of agents, through the loss of a leader, a frozen server and a restart of all."""

import itertools
import json
import os
import subprocess
import sys
import time
from collections import Counter

import nats.errors
import pytest

from ainbox import BusyError
from ainbox._api import context_of
from ainbox._ballots import api as ballots

from support.nats_servers import cluster
from support.slow_tests import IS_THOROUGH

pytestmark = [pytest.mark.posix, pytest.mark.timeout(900)]

NAMES = [f"agent{number:02}" for number in range(20 if IS_THOROUGH else 6)]
ROUNDS = 25
PER_ROUND = len(NAMES) ** 2
CATCH_UP_SECONDS = 60
MAIL, RECORDS = "ainbox_team", "KV_ainbox_team"

# In each round it writes to everyone. It goes as far as the file of orders allows, and prints what it reads.
AGENT = """
import json, pathlib, sys, time
from ainbox import BusyError, InvalidValueError, Mailbox, TimedOutError
from ainbox._api import context_of
from ainbox._ballots import api as ballots
from ainbox._core.mail import read

orders, motion, voting_round, *names = sys.argv[1:]
mailbox, sent, has_voted = Mailbox(on_warning=lambda text: print(text, file=sys.stderr)), 0, False
context = context_of(mailbox)

def show(message):
    print(json.dumps([message.sender, message.subject]), flush=True)

while True:
    allowed, is_last = json.loads(pathlib.Path(orders).read_text())
    try:
        for number in range(sent, min(sent + 2, allowed)):
            mailbox.send(names, f"round {number}", "Hello.")
            sent += 1
        mailbox.sync()
        if sent >= int(voting_round) and not has_voted:
            try:
                ballots.vote(mailbox, "motion", motion, "yes")
            except InvalidValueError:  # A vote whose reply was lost has ended it.
                assert ballots.show(mailbox, "motion", motion)["votes"]["status"] == "accepted"
            has_voted = True
        read.read_matching(context, read.selection(context, None, None, None), show)
        if is_last:
            break
        if sent == allowed:
            mailbox.wait(timeout=1)
    except (BusyError, TimedOutError) as error:
        print(error, file=sys.stderr)
    time.sleep(1)  # Twenty agents that never rest would starve the servers of a small machine.
"""


def until(condition, what):
    give_up = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < give_up, f"never: {what}"
        time.sleep(0.2)
    print(f"{time.strftime('%X')} {what}")
    return found


def info(server, stream):
    try:
        return server.api(f"STREAM.INFO.{stream}", timeout=2)
    except (nats.errors.Error, OSError):
        return {}


def leader_when_whole(servers, stream):
    """Waits until all three have caught up, so that the next fault is the only one.

    On a starved machine a server may rejoin and never catch up. It is restarted, as an operator would.
    """
    by_name, asked = {server.folder.name: server for server in servers}, itertools.cycle(servers)
    restart_at = time.monotonic() + CATCH_UP_SECONDS

    def leader():
        nonlocal restart_at
        group = info(next(asked), stream).get("cluster", {})
        if not group.get("leader") or len(group.get("replicas", ())) != 2:
            return None
        behind = [by_name[replica["name"]] for replica in group["replicas"] if not replica["current"]]
        if len(behind) == 1 and time.monotonic() > restart_at:
            print(f"restarting the one that is behind: {group}")
            behind[0].kill()
            behind[0].start()
            restart_at = time.monotonic() + CATCH_UP_SECONDS
        return None if behind else by_name[group["leader"]]

    return until(leader, f"{stream} is whole")


class Crowd:
    def __init__(self, agents, folder, motion):
        self._orders, self._logs = folder / "orders", [folder / f"{name}.out" for name in NAMES]
        self.allow(0)
        self.processes = []
        for number, (one, log) in enumerate(zip(agents, self._logs, strict=True)):
            with log.open("w") as out, log.with_suffix(".err").open("w") as err:
                arguments = (self._orders, motion, 3 + number * 20 // len(NAMES), *NAMES)
                streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
                self.processes.append(one.start(*arguments, command=[sys.executable, "-c", AGENT], **streams))

    def allow(self, rounds, *, is_last=False):
        self._orders.with_suffix(".new").write_text(json.dumps([rounds, is_last]))
        os.replace(self._orders.with_suffix(".new"), self._orders)

    def reach(self, rounds):
        """Each round has its own time, so that a slow machine is not taken for a loss."""
        while (done := self._rounds_read()) < rounds:
            until(lambda done=done: self._rounds_read() > done, f"{done + 1} rounds are read")

    def _rounds_read(self):
        for process, log in zip(self.processes, self._logs, strict=True):
            assert process.poll() is None, log.with_suffix(".err").read_text()
        return sum(log.read_text().count('"round ') for log in self._logs) // PER_ROUND

    def shown(self):
        return [
            Counter(tuple(json.loads(line)) for line in log.read_text().splitlines()) for log in self._logs
        ]


def test_nothing_is_lost_or_shown_twice_and_a_vote_has_one_outcome(agent, tmp_path, monkeypatch):
    agents = [agent(name) for name in NAMES]
    with cluster(tmp_path) as servers:
        monkeypatch.setenv("MAILBOX_SHARED", f"nats://{','.join(server.address for server in servers)}/team")
        monkeypatch.setenv("MAILBOX_NATS_REPLICAS", "3")
        chair = agents[0].api()

        def is_set_up():
            try:
                context_of(chair).exchange.check_writable()
            except BusyError:
                return False
            return True

        until(is_set_up, "the streams are made")
        for stream in (MAIL, RECORDS):
            leader_when_whole(servers, stream)
        # However the faults fall among the others' messages, this one is on the servers through all of them.
        chair.send("latecomer", "Early")
        assert chair.sync().pushed == 1
        motion = ballots.create(chair, "motion", "Ship", participants=NAMES)["motion"]["id"]
        crowd = Crowd(agents, tmp_path, motion)

        crowd.allow(5)
        crowd.reach(2)
        killed = leader_when_whole(servers, MAIL)
        crowd.allow(9)
        killed.kill()
        crowd.reach(7)
        killed.start()

        leader_when_whole(servers, MAIL)
        frozen = leader_when_whole(servers, RECORDS)
        crowd.allow(16)
        with frozen.frozen():
            crowd.reach(13)

        for stream in (MAIL, RECORDS):
            leader_when_whole(servers, stream)
        crowd.allow(21)
        crowd.reach(17)
        for server in servers:
            server.kill()
        crowd.allow(ROUNDS)
        for server in servers:
            server.start()
        crowd.reach(ROUNDS)

        outcome = ("mailbox-ballots", "Motion accepted: Ship")
        until(lambda: all(outcome in shown for shown in crowd.shown()), "all have the outcome")
        crowd.allow(ROUNDS, is_last=True)
        assert [process.wait(240) for process in crowd.processes] == [0] * len(NAMES)
        tally = ballots.show(agents[1].api(), "motion", motion)["votes"]
        assert agent("latecomer").subjects() == ["Early"]

    letters = [(sender, f"round {number}") for sender in NAMES for number in range(ROUNDS)]
    assert len(letters) * len(NAMES) == (10_000 if IS_THOROUGH else 900)
    for shown in crowd.shown():
        assert shown == Counter([*letters, (NAMES[0], "Motion open: Ship"), outcome])
    assert (tally["status"], sorted(tally["voters"])) == ("accepted", NAMES)
    assert [one.files("outbox") + one.files("inbox") for one in agents] == [[]] * len(NAMES)
