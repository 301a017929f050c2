"""Over random histories, the gate never passes where a plain model says shut."""

import itertools
import random
import shutil
import time
from dataclasses import dataclass, field, replace

import pytest

from ainbox._api import context_of
from ainbox._ballots import api
from ainbox._ballots.plugin import ainbox_derived
from ainbox._exchanges.move import transfer

NAMES, REFS = ("alice", "bob"), (None, "r1", "r2")


@dataclass(frozen=True)
class Motion:
    number: int
    ref: str | None
    voters: tuple
    yes: frozenset = field(default_factory=frozenset)
    status: str = "open"
    forced: bool = False


def may_pass(motions, ref, require):
    motions = sorted(motions.values(), key=lambda motion: motion.number)
    for_ref = [motion for motion in motions if ref and motion.ref == ref]
    deciding = motions[-1:] + for_ref[-1:]
    return (
        all(motion.status != "open" for motion in motions)
        and all(motion.status == "accepted" for motion in deciding)
        and bool(for_ref or not ref)
        and (not require or (bool(deciding) and all(require <= m.yes and not m.forced for m in deciding)))
    )


class History:
    """Two exchanges. A motion is voted on only where it was made, so that no record changes in both."""

    def __init__(self, seed, agents, home):
        self.random, self.agents = random.Random(seed), agents
        self.model = {home / "one": {}, home / "two": {}}
        self.made_in, self.earlier_files = {}, {}

    def mailbox(self, root, name="alice"):
        return self.agents[name].api(shared=str(root), on_warning=lambda _: None)

    def propose(self, root):
        ref, voters = self.random.choice(REFS), self.random.choice([NAMES, NAMES[:1], NAMES[1:]])
        made = api.create(self.mailbox(root), "motion", "Ship", scope="deploy", ref=ref, participants=voters)
        self.made_in[made["motion"]["id"]] = root
        self.model[root][made["motion"]["id"]] = Motion(len(self.made_in), ref, voters)

    def decide(self, root):
        for key, motion in self.model[root].items():
            if motion.status != "open" or self.made_in[key] != root:
                continue
            name = self.random.choice([name for name in motion.voters if name not in motion.yes])
            act = self.random.choice(["yes", "yes", "yes", "no", "no", "accepted", "cancelled"])
            if act in ("yes", "no"):
                api.vote(self.mailbox(root, name), "motion", key, act)
                yes = motion.yes | ({name} if act == "yes" else set())
                status = "rejected" if act == "no" else "accepted" if yes == {*motion.voters} else "open"
                self.model[root][key] = replace(motion, yes=yes, status=status)
            else:
                api.close(self.mailbox(root), "motion", key, status=act)
                self.model[root][key] = replace(motion, status=act, forced=True)

    def move(self, root):
        (other,) = self.model.keys() - {root}
        transfer.copy_records(
            context_of(self.mailbox(root)), context_of(self.mailbox(other)), ainbox_derived()
        )
        self.model[other] |= {key: m for key, m in self.model[root].items() if self.made_in[key] == root}

    def harm(self, root):
        index = root / "shared" / "records" / self.random.choice(["motions-latest", "ballots-unfinished"])
        how = self.random.choice(["all", "delete", "garble", "stale"])
        if how == "all":
            shutil.rmtree(index, ignore_errors=True)
        for path in sorted(index.glob("*.json")):
            if path.stem == "complete" and self.random.random() < 0.8:
                continue
            if how == "delete":
                path.unlink()
            else:
                path.write_bytes(b"{" if how == "garble" else self.earlier_files.get(path, b""))

    def step(self):
        root = self.random.choice(list(self.model))
        steps = [[self.propose], [self.propose, self.decide], [self.decide], [self.move], [self.harm]]
        for act in self.random.choices(steps, [1, 3, 4, 2, 3])[0]:
            act(root)
        for path in root.glob("shared/records/*-*/*.json"):
            self.earlier_files.setdefault(path, path.read_bytes())


@pytest.mark.parametrize("seed", range(4))
def test_the_gate_goes_by_the_motions_whatever_befalls_the_indexes(alice, bob, home, seed, monkeypatch):
    monkeypatch.setattr(time, "time_ns", itertools.count(time.time_ns(), 1000).__next__)
    history, seen = History(seed, {"alice": alice, "bob": bob}, home), set()
    for step in range(60):
        history.step()
        for (root, motions), ref in itertools.product(history.model.items(), REFS):
            require = history.random.choice([set(), {"bob"}])
            passed = api.gate(history.mailbox(root), "deploy", ref=ref, require=require)["passed"]
            assert not passed or may_pass(motions, ref, require), (step, root.name, ref, require, motions)
            if motions:
                seen.add(passed)
    assert seen == {True, False}
