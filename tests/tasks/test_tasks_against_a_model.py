"""Agents take random steps, allowed or not, and a plain list of tasks says what must come of each."""

import itertools
import json
import os
import random
from dataclasses import dataclass, field

import pytest

from ainbox._cli.main import run

from support.slow_tests import IS_THOROUGH

AGENTS = ["alice", "bob", "carol", "dave"]
OUTSIDER = "erin"
"""She takes no task, and only reserves files."""
FILES = ["src/a.py", "src/b.py", "docs/c.md"]
COVERED_BY = {**{file: {file} for file in FILES}, "src/*.py": set(FILES[:2]), "**/*.md": {FILES[2]}}
OK, NONE, INVALID, REFUSED, TIMED_OUT = 0, 1, 3, 4, 5


@dataclass(eq=False)
class Task:
    key: str
    creator: str
    owner: str | None
    reviewer: str | None
    after: list
    files: list
    priority: int
    phase: str = "open"
    notes: list = field(default_factory=list)
    result: str | None = None
    news: set = field(default_factory=set)
    """Who has yet to hear what: `take`, `done` and `approve` are the commands that they are given."""

    @property
    def state(self):
        if self.phase != "open":
            return self.phase
        return "ready" if all(one.phase == "done" for one in self.after) else "blocked"

    @property
    def paths(self):
        return {path for pattern in self.files for path in COVERED_BY[pattern]}

    def waits_for(self, other):
        return self.phase == "open" and any(one is other or one.waits_for(other) for one in self.after)

    def become(self, phase):
        """Older news is out of date then, but for an order to stop."""
        self.phase = phase
        self.news = {(agent, what) for agent, what in self.news if what == "stop" and agent != self.owner}

    def tell(self, agent, what, *, by):
        if agent not in (None, by):
            self.news.add((agent, what))


class Model:
    """Each step returns its exit status."""

    def __init__(self):
        self.tasks, self.reserved = [], set()

    def under_way(self):
        return [task for task in self.tasks if task.phase in ("active", "review")]

    def held_by_tasks(self):
        return {path for task in self.under_way() for path in task.paths}

    def add(self, tasks):
        if any(one.phase == "cancelled" for task in tasks for one in task.after):
            return INVALID
        self.tasks += tasks
        for task in tasks:
            if task.state == "ready":
                task.tell(task.owner, "take", by=task.creator)
        return OK

    def may_take(self, agent, task):
        is_free = task.paths.isdisjoint(self.held_by_tasks() | self.reserved)
        return task.state == "ready" and task.owner in (None, agent) and task.reviewer != agent and is_free

    def first_for(self, agent):
        allowed = [task for task in self.tasks if self.may_take(agent, task)]
        return min(allowed, key=lambda task: task.priority, default=None)

    def take(self, agent, task):
        if not (self.may_take(agent, task) or (task.phase, task.owner) == ("active", agent)):
            return REFUSED
        task.owner = agent
        task.become("active")
        return OK

    def report(self, verb, agent, task, body):
        if (task.phase, task.owner) != ("active", agent):
            return REFUSED
        if verb == "note":
            task.notes.append(body)
            task.become("active")
            return OK
        task.result = body
        if verb == "done" and task.reviewer:
            task.become("review")
            task.tell(task.reviewer, "approve", by=agent)
        else:
            self.end(agent, task, "done" if verb == "done" else "failed")
        return OK

    def judge(self, verb, agent, task):
        if task.reviewer != agent or task.phase != "review":
            return OK if (verb, task.reviewer, task.phase) == ("approve", agent, "done") else REFUSED
        if verb == "approve":
            self.end(agent, task, "done")
        else:
            task.become("active" if task.owner else "open")
            task.tell(task.owner, "done", by=agent)
        return OK

    def end(self, agent, task, phase):
        task.become(phase)
        later = [one for one in self.tasks if one.waits_for(task)]
        for one in [task, *(later if phase != "done" else [])]:
            task.tell(one.creator, "ended", by=agent)
        for one in later:
            if one.state == "ready":
                one.become("open")
                one.tell(one.owner, "take", by=None)

    def hand_off(self, agent, task, to):
        if task.phase in ("done", "cancelled") or (to and to == task.reviewer):
            return REFUSED
        former, state, task.owner = task.owner, task.state, to
        if state == "review" or (former == to and state != "failed"):
            return OK
        task.become("active" if state == "active" and to else "open")
        if state in ("ready", "active"):
            self.stop(agent, task, former)
        if state != "blocked":
            task.tell(to, "done" if task.phase == "active" else "take", by=agent)
        return OK

    def hand_all_to_the_pool(self, agent, former):
        for task in self.tasks:
            if task.owner == former and task.phase in ("open", "active", "review"):
                self.hand_off(agent, task, None)
        return OK

    def cancel(self, agent, task):
        if task.phase in ("done", "cancelled"):
            return REFUSED if task.phase == "done" else OK
        owner = task.owner if task.phase != "failed" else None
        self.end(agent, task, "cancelled")
        self.stop(agent, task, owner)
        return OK

    def stop(self, agent, task, former):
        if former != agent:
            task.news.discard((former, "ended"))
            task.tell(former, "stop", by=agent)

    def hear(self, agent):
        """A ready task is news once its files are free of other tasks."""
        heard = [
            (task, what)
            for task in self.tasks
            for to, what in task.news
            if to == agent and (what != "take" or task.paths.isdisjoint(self.held_by_tasks()))
        ]
        for task, what in heard:
            task.news.remove((agent, what))
        return heard


class History:
    """Gives each step to the command and to the model."""

    def __init__(self, seed, folder, capsys):
        self.chance, self.model = random.Random(seed), Model()
        self.folder, self.capsys = folder, capsys
        self.words = (f"w{number}" for number in itertools.count())
        self.ids, self.planned, self.lines, self.seen = {}, {}, [], set()

    def command(self, agent, *words):
        words = [f"--as={agent}", *filter(None, words), "--format=json"]
        status = run(words)
        out, err = self.capsys.readouterr()
        if not {"list", "reservations"} & {*words}:
            self.lines.append(f"{' '.join(words)}  # {status} {err.strip()}")
        return status, json.loads(out or "null")

    def step(self, expected, agent, *words, is_repeatable=True):
        """A repeat must end the same. The model does not get it, so it must change nothing."""
        for _ in range(1 + (is_repeatable and self.chance.random() < 0.3)):
            status, printed = self.command(agent, *words)
            assert status == expected
        self.seen.add((words[words[0] == "task"], expected))
        return printed

    def some(self, choices, most):
        return self.chance.sample(choices, min(len(choices), self.chance.randint(0, most)))

    def mostly(self, likely, others):
        """Chance alone would have nearly every step refused."""
        likely = list(filter(None, likely))
        return self.chance.choice(likely if likely and self.chance.random() < 0.85 else others)

    def task_in(self, *states):
        return self.mostly([task for task in self.model.tasks if task.state in states], self.model.tasks)

    def id_option(self, task):
        return f"--id={self.chance.choice([task.key, self.ids[task], self.ids[task][:8]])}"

    def new_task(self, creator, earlier):
        to, review = (self.chance.choice([name, None]) for name in self.chance.sample(AGENTS, 2))
        after, files = self.some(earlier[-4:], self.chance.randint(1, 2)), self.some([*COVERED_BY], 2)
        return Task(next(self.words), creator, to, review, after, files, self.chance.randint(-1, 1))

    def add(self, agent):
        task = self.new_task(agent, self.model.tasks)
        options = [
            f"--{name}={one}"
            for name, value in fields_of(task).items()
            for one in (value if isinstance(value, list) else [value])
        ]
        if (status := self.model.add([task])) == OK:
            self.ids[task] = self.step(OK, agent, "task", "add", *options)["id"]
        self.step(status or REFUSED, agent, "task", "add", *options, "--body=Another")

    def plan(self, agent):
        """It repeats a task that is there, and one time in five has a fault."""
        tasks = []
        for _ in range(3):
            tasks.append(self.new_task(agent, self.model.tasks + tasks))
        listed = [*map(fields_of, tasks), *self.planned.get(agent, [])]
        if is_faulty := self.chance.random() < 0.2:
            listed[2]["after"] = [self.chance.choice([tasks[2].key, "unknown"])]
        (self.folder / "plan.yaml").write_text(json.dumps(listed))
        self.lines.append(f"# {listed}")
        status = INVALID if is_faulty else self.model.add(tasks)
        printed = self.step(status, agent, "task", "plan", "plan.yaml")
        if status == OK:
            self.planned[agent] = listed[:1]
            self.ids |= {task: one["id"] for task, one in zip(tasks, printed, strict=False)}

    def take(self, agent):
        task = self.task_in("ready")
        agent = self.mostly([task.owner], AGENTS)
        self.step(self.model.take(agent, task), agent, "task", "take", self.id_option(task))

    def take_the_first(self, agent):
        self.listen(agent)
        task = self.model.first_for(agent)
        if self.chance.random() < 0.5:
            printed = self.step(OK if task else NONE, agent, "task", "take", is_repeatable=not task)
            taken = [printed["id"]] if task else []
        else:
            if any((one.phase, one.owner) == ("active", agent) for one in self.model.tasks):
                task = None
            items = self.command(agent, "next", "--take", "--timeout=0")[1]["items"]
            taken = [item["id"] for item in items if item["kind"] == "task"]
        assert taken == ([self.ids[task]] if task else [])
        if task:
            self.model.take(agent, task)

    def report(self, agent):
        task, body = self.task_in("active"), next(self.words)
        verb, agent = self.chance.choice(["note", "fail", *["done"] * 4]), self.mostly([task.owner], AGENTS)
        status = self.model.report(verb, agent, task, body)
        self.step(status, agent, "task", verb, self.id_option(task), f"--body={body}")

    def judge(self, agent):
        task, verb = self.task_in("review"), self.chance.choice(["approve", "reject"])
        agent = self.mostly([task.reviewer], AGENTS)
        status = self.model.judge(verb, agent, task)
        self.step(status, agent, "task", verb, self.id_option(task), f"--body={next(self.words)}")

    def hand_off(self, agent):
        task, to = self.task_in("active", "failed", "review"), self.chance.choice([*AGENTS, None])
        if self.chance.random() < 0.15:
            status = self.model.hand_all_to_the_pool(agent, former := task.owner or agent)
            self.step(status, agent, "task", "handoff", f"--from={former}")
        else:
            status = self.model.hand_off(agent, task, to)
            self.step(status, agent, "task", "handoff", self.id_option(task), to and f"--to={to}")

    def cancel(self, agent):
        task = self.task_in("blocked", "active", "failed")
        self.step(self.model.cancel(agent, task), agent, "task", "cancel", self.id_option(task))

    def reserve(self, agent):
        if self.model.reserved:
            self.step(OK, OUTSIDER, "release", self.model.reserved.pop(), is_repeatable=False)
        elif (path := self.chance.choice(FILES)) in self.model.held_by_tasks():
            self.step(REFUSED, OUTSIDER, "reserve", path)
        else:
            self.step(OK, OUTSIDER, "reserve", path)
            self.model.reserved.add(path)

    def listen(self, agent):
        items = []
        while (answer := self.command(agent, "next", "--timeout=0"))[0] != TIMED_OUT:
            items += answer[1]["items"]
            assert len(items) < 100
        expected = [(self.ids[task], what) for task, what in self.model.hear(agent)]
        assert sorted((item["id"], news_in(item)) for item in items) == sorted(expected)
        self.seen |= {what for _, what in expected}

    def compare(self):
        listed = {one["key"]: one for one in self.command(OUTSIDER, "task", "list", "--all")[1]}
        assert [*listed] == [task.key for task in self.model.tasks]
        for task in self.model.tasks:
            found = listed[task.key]
            note, result = found["checkpoint"] or {}, found["result"] or {}
            assert (task.key, found["state"], found["owner"]) == (task.key, task.state, task.owner)
            assert (found["creator"], found["reviewer"]) == (task.creator, task.reviewer)
            assert (note.get("number", 0), note.get("body")) == (len(task.notes), [None, *task.notes][-1])
            assert result.get("body") == task.result
        held = [(one["pattern"], one["holder"]) for one in self.command(OUTSIDER, "reservations")[1]]
        expected = {pattern: task.owner for task in self.model.under_way() for pattern in task.files}
        expected |= dict.fromkeys(self.model.reserved, OUTSIDER)
        assert sorted(pattern for pattern, _ in held) == sorted(expected)
        assert all(expected[pattern] in (holder, None) for pattern, holder in held)

    def live(self, length):
        weights = {self.add: 2, self.plan: 1, self.take: 3, self.take_the_first: 3, self.report: 6}
        weights |= {self.judge: 3, self.hand_off: 3, self.cancel: 1, self.reserve: 1, self.listen: 3}
        for step in [self.add, *self.chance.choices([*weights], [*weights.values()], k=length)]:
            step(self.chance.choice(AGENTS))
            self.compare()
        for agent in AGENTS:
            self.listen(agent)


def fields_of(task):
    fields = {"key": task.key, "title": "Work", "to": task.owner, "review": task.reviewer}
    fields |= {"after": [one.key for one in task.after], "files": task.files, "priority": task.priority}
    return {name: value for name, value in fields.items() if value is not None}


def news_in(item):
    if item["subject"].startswith("Stop"):
        return "stop"
    return next((verb for verb in ("take", "done", "approve") if f"task {verb} " in item["command"]), "ended")


def test_agents_see_what_the_model_says(sandbox, capsys, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    seen = set()
    for seed in range(100 if IS_THOROUGH else 3):
        monkeypatch.chdir(folder := sandbox.workspace(f"project{seed}"))
        monkeypatch.setenv("MAILBOX_SHARED", str(sandbox.workspace(f"exchange{seed}")))
        history = History(seed, folder, capsys)
        try:
            history.live(150)
        except AssertionError as failure:
            pytest.fail("\n".join([*history.lines, f"Seed {seed}: {failure}"]))
        seen |= history.seen
    verbs = ("add", "take", "note", "done", "fail", "approve", "reject", "handoff", "cancel", "reserve")
    assert seen >= {*itertools.product(verbs, (OK, REFUSED)), ("plan", OK), ("plan", INVALID), ("take", NONE)}
    assert seen >= {"take", "done", "approve", "stop", "ended"}
