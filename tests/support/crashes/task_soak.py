"""Many agents work through one plan, each killed at random, and a log of their own says what they did.

An agent logs `began` once it has a task, and `ending` before it lets go. So whatever overlaps in the log
overlapped in truth, however the processes were scheduled.
"""

import contextlib
import importlib
import json
import os
import random
import signal
import sys
import time
import traceback
from collections import Counter, defaultdict
from pathlib import Path

from ainbox import BusyError, ConflictError, Mailbox

from support import git, repository

_FATES = {"plain": 12, "approved": 2, "rejected": 1, "handed on": 2, "failed": 1, "contested": 2}
_SECOND_RESULT = ("rejected", "failed")
_MEAN_LIFE_SECONDS = 0.7
"""Of CPU time, so load changes nothing."""
_STALLED_SECONDS = 100
_PAUSE_SECONDS = 0.5
_WAVE = 25
"""The lead plans this many at a time, when fewer than that are open."""


def random_plan(agents, count, chance):
    """By key. A task's title is its fate."""
    plan = {}
    for number in range(count):
        (fate,) = chance.choices([*_FATES], [*_FATES.values()])
        to, reviewer = chance.sample(agents, 2)
        plan[f"t{number}"] = {
            "key": f"t{number}",
            "title": fate,
            "after": chance.sample([*plan][-40:], min(number, chance.randint(0, 2))),
            "files": [f"src/{one}.py" for one in chance.sample(range(30), chance.randint(0, 2))],
            "priority": chance.randint(0, 2),
            **({"to": to} if chance.random() < 0.1 else {}),
            **({"review": reviewer} if fate in ("approved", "rejected") else {}),
        }
    return plan


class Agent:
    def __init__(self, root, name, workers):
        self.root, self.name, self.workers = root, name, workers
        self.mailbox = Mailbox(root / name, name, on_warning=lambda text: None)
        self.tasks, self.chance = self.mailbox.tasks, random.Random()

    def lead(self, plan):
        """It is never killed, so it must hear of each end exactly once."""
        unplanned, unended = list(plan.values()), 0
        while unplanned or unended:
            if unplanned and unended < _WAVE:
                wave, unplanned = unplanned[:_WAVE], unplanned[_WAVE:]
                unended += len(patiently(self.tasks.plan, json.dumps(wave)))
            time.sleep(_PAUSE_SECONDS)
            items = patiently(self.mailbox.next, timeout=_STALLED_SECONDS).items
            assert items, f"Nothing moves: {[(one.key, one.state, one.owner) for one in self.tasks.list()]}"
            for item in items:
                if "task handoff" in item.command:
                    patiently(self.tasks.handoff, item.id)
                else:
                    log(self.root, self.name, "heard", item.id)
                    unended -= 1
        fields = [
            {
                "id": one.id,
                "key": one.key,
                "state": one.state,
                "by": one.result.by,
                "results": one.result.number,
            }
            for one in self.tasks.list(all=True)
        ]
        assert self.mailbox.reservations.list() == []
        assert self.mailbox.next(timeout=0).items == ()
        (self.root / "end.json").write_text(json.dumps(fields))

    def work(self):
        """It gives up what its last life left, or carries on with it."""
        if self.chance.random() < 0.3:
            self.tasks.handoff_all(self.name)
        for task in self.tasks.list():
            self.attend_to(task)
        while True:
            # A wait would look at each change of the plan, which would be most of the test's cost.
            if not (items := self.mailbox.next(take=True, timeout=0).items):
                time.sleep(self.chance.uniform(0, 4 * _PAUSE_SECONDS))
            for item in items:
                if "task take" in item.command:
                    with contextlib.suppress(ConflictError):
                        self.attend_to(self.tasks.take(item.id))
                elif item.command:
                    self.attend_to(self.tasks.get(item.id))

    def attend_to(self, task):
        if (task.state, task.owner) == ("active", self.name):
            self.do(task)
        elif (task.state, task.reviewer) == ("review", self.name):
            if (task.title, task.result.number) == ("rejected", 1):
                self.tasks.reject(task.id, "Once more.")
            else:
                log(self.root, self.name, "finishing", task.key)
                self.tasks.approve(task.id)

    def do(self, task):
        log(self.root, self.name, "began", task.key)
        time.sleep(self.chance.uniform(0, 0.1))
        log(self.root, self.name, "ending", task.key)
        heir = self.chance.choice([None, *self.workers[:3]])
        if task.title == "handed on" and not task.checkpoint and heir != self.name:
            self.tasks.note(task.id, "Half way.")
            self.tasks.handoff(task.id, to=heir)
            log(self.root, self.name, "handed", task.key)
        elif task.title == "failed" and not task.result:
            self.tasks.fail(task.id, "No luck.")
        else:
            self.finish(task)

    def finish(self, task):
        if not task.reviewer:
            log(self.root, self.name, "finishing", task.key)
        if task.title != "contested":
            self.tasks.done(task.id, "Done.")
            return
        with contextlib.suppress(ConflictError):
            self.tasks.done(task.id, "Done.")
            log(self.root, self.name, "won", task.key)
        rivals = [one for one in self.tasks.list() if (one.title, one.state) == ("contested", "active")]
        for rival in rivals[:1]:
            with contextlib.suppress(ConflictError):
                self.attend_to(self.tasks.handoff(rival.id, to=self.name))


def patiently(call, *arguments, **options):
    while True:
        with contextlib.suppress(BusyError):
            return call(*arguments, **options)


def log(root, *words):
    with open(root / "log", "a") as stream:
        print(*words, file=stream)


def start(life, seconds=0):
    """Unhandled, SIGPROF ends a process as SIGKILL does. The parent never connects, so it may fork."""
    if child := os.fork():
        return child
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        life()
    except BusyError:  # On a loaded machine. It counts as one more kill.
        signal.raise_signal(signal.SIGPROF)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def live_out(root, workers, plan, chance):
    def start_worker(name):
        seconds = chance.expovariate(1 / _MEAN_LIFE_SECONDS) + 1e-3
        living[start(lambda: Agent(root, name, workers).work(), seconds)] = name

    living = {start(lambda: Agent(root, "lead", workers).lead(plan)): "lead"}
    try:
        for name in workers:
            start_worker(name)
        while "lead" in living.values():
            child, status = os.wait()
            name, status = living.pop(child), os.waitstatus_to_exitcode(status)
            assert status == (0 if name == "lead" else -signal.SIGPROF), f"{name} ended with status {status}"
            if name != "lead":
                log(root, name, "killed", "-")
                start_worker(name)
    finally:
        for child in living:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def check_order(plan, events):
    """A contested task may be taken from its owner at any moment, so the log cannot tell who had it."""
    working, finished = {}, set()
    for agent, what, key in events:
        if what == "began":
            assert finished.issuperset(plan[key]["after"]), f"{key} began before what it comes after"
        if what == "began" and plan[key]["title"] != "contested":
            for other in working.values():
                assert other != key, f"{key} had two owners"
                assert not {*plan[key]["files"]} & {*plan[other]["files"]}, f"{key} and {other} shared a file"
            working[agent] = key
        elif what in ("ending", "killed"):
            working.pop(agent, None)
        elif what == "finishing":
            finished.add(key)


def check_ends(plan, events, ended):
    assert [(one["key"], one["state"]) for one in ended] == [(key, "done") for key in plan]
    heard = Counter(id for _, what, id in events if what == "heard")
    winners = defaultdict(set)
    for agent, what, key in events:
        if what == "won":
            winners[key].add(agent)
    for one in ended:
        assert heard[one["id"]] == 1, f"The lead heard {heard[one['id']]} times of {one}"
        assert one["results"] == 1 + (plan[one["key"]]["title"] in _SECOND_RESULT), one
        assert winners[one["key"]] <= {one["by"]}, f"{winners[one['key']]} ended {one}"


def main(root, agents, count):
    """Prints how often each thing was logged."""
    os.fsync = lambda descriptor: None  # No power is cut here.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the agents end too.
    chance, workers = random.Random(0), [f"worker{number}" for number in range(agents)]
    plan = random_plan(workers, count, chance)
    repository(root / "lead")
    for name in workers:
        git(root / "lead", "worktree", "add", "--detach", root / name)
    warm_up(root)
    live_out(root, workers, plan, chance)
    events = [line.split() for line in (root / "log").read_text().splitlines()]
    check_order(plan, events)
    check_ends(plan, events, json.loads((root / "end.json").read_text()))
    print(json.dumps(Counter(what for _, what, _ in events)))


def warm_up(root):
    """Else each life would be spent on imports."""
    mailbox = Mailbox(root / "warm-up", "warm-up", shared=root)
    mailbox.tasks.add("Warm up", files="a")
    mailbox.tasks.done(mailbox.next(take=True, timeout=0).items[0].id)
    for module in ("ainbox._exchanges.nats.exchange", "ainbox._exchanges.nats.connection", "yaml"):
        importlib.import_module(module)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
