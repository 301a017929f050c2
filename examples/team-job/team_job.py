"""The job in job/, with a script in place of each model. With -v, it shows all that they type and read."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from set_up import WORKERS, set_up

GOOD_LINES = """\
def parse(text):
    pairs = [line.split(",") for line in text.splitlines()]
    return [(customer, float(amount)) for customer, amount in pairs]
"""
ANY_LINES = """\
import re


def parse(text):
    pairs = re.findall(r"(?m)^([^,\\n]+),(\\d+(?:\\.\\d+)?)$", text)
    return [(customer, float(amount)) for customer, amount in pairs]
"""
TOTALS = """\
def totals(orders):
    return {name: sum(amount for customer, amount in orders if customer == name) for name, _ in orders}
"""


class Agent:
    """Calls the hooks as a session of Claude Code does, and counts what its model would read."""

    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        self.name = folder.name
        self.cost: Counter[str] = Counter()
        self._folder = folder
        self._env = {**env, "CLAUDE_CODE_SESSION_ID": self.name, "CLAUDE_PID": str(os.getpid())}
        self._latest = ""
        self._hook("SessionStart")

    def __call__(self, line: str) -> str:
        return self.begin(line)()

    def begin(self, line: str) -> Callable[[], str]:
        """Start a command, which may wait for another agent. The function that this returns finishes it."""
        self._show(f"{self.name}$ {line}")
        process = self._start(shlex.split(line))

        def finish() -> str:
            printed = process.communicate()[0]
            if process.returncode:
                sys.exit(f"{self.name}: `{line}` exited {process.returncode}:\n{printed}")
            if line.startswith("mailbox "):
                self.cost.update(commands=1, output=len(printed))
                self._latest = printed
                self._show(printed)
            self._hook("PostToolUse", tool_name="Bash", tool_input={"command": line})
            return printed.strip()

        return finish

    def next(self, *expected: str) -> None:
        """The lead takes no task."""
        printed = self("mailbox next" + " --take" * (self.name in WORKERS))
        if missing := [words for words in expected if words not in printed]:
            sys.exit(f"{self.name} was not told {missing}:\n{printed}")

    def answer(self, command: str, *values: str) -> str:
        """Run that command as `next` has just printed it, with `values` for its last options."""
        (line,) = re.findall(f"(?:To answer|Next step): (mailbox {command} .*)", self._latest)
        words = shlex.split(line)
        words[len(words) + 1 - 2 * len(values) :: 2] = values
        return self(shlex.join(words))

    def commit(self, name: str, text: str) -> None:
        path = self._folder / name
        if "deny" in self._hook("PreToolUse", tool_name="Write", tool_input={"file_path": str(path)}):
            sys.exit(f"{self.name} may not edit {name}")
        path.write_text(text)
        self(f"git add {name}")
        self(f"git commit --message 'Write {name}'")

    def stop(self) -> None:
        if objection := self._hook("Stop"):
            sys.exit(f"{self.name} has left something unhandled: {objection}")

    def _hook(self, event: str, **fields: object) -> str:
        call = {"session_id": self.name, "cwd": str(self._folder), **fields}
        printed = self._start(["mailbox", "hook", "claude", event]).communicate(json.dumps(call))[0]
        told = json.loads(printed or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        self.cost.update(hooks=len(told))
        self._show(told and f"(hook, to {self.name}) {told}")
        return printed

    def _start(self, words: list[str]) -> subprocess.Popen[str]:
        return subprocess.Popen(
            words,
            cwd=self._folder,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def _show(self, text: str) -> None:
        if text and "-v" in sys.argv:
            print(text.rstrip())


def build(lead: Agent, ann: Agent, ben: Agent) -> None:
    lead("mailbox task add --key parse --to ann --files orders.py --title 'Write parse(text)'")
    lead("mailbox task add --key totals --to ben --files report.py --title 'Write totals(orders)'")
    ann.next("Write parse")
    ben.next("Write totals")

    agreed = ann.begin(
        "mailbox ask --next --to ben --subject Interface --body 'A list of (customer, amount)?'"
    )
    ben.next("(customer, amount)")
    ben.answer("reply", "Agreed.")
    agreed()

    ann("mailbox reply --id parse --body 'What about a line that cannot be read?'")
    lead.next("cannot be read")
    lead.answer("reply", "Skip it.")
    ann.next("Skip it.")

    ann.commit("orders.py", GOOD_LINES)
    ann("mailbox task note --id parse --body 'Good lines work. Next: skip bad ones, as lead said.'")
    ann("mailbox task handoff --id parse --to ben")

    ben.commit("report.py", TOTALS)
    ben("mailbox task done --id totals --body 'It sums by customer.'")
    ben.next("Next: skip bad ones")
    ben("git merge --no-edit ann")
    ben.commit("orders.py", ANY_LINES)
    ben.answer("task done", "It skips bad lines.")
    lead.next("It sums by customer.", "It skips bad lines.")
    lead("git merge ben")


def release(lead: Agent, *workers: Agent) -> None:
    lead("mailbox create-poll --question 'Which name?' --option amber --option birch --participant @project")
    for worker in workers:
        worker.next("Which name?")
        worker.answer("vote-poll", "birch")
    lead.next("Leading: birch")
    lead.answer("close-poll")
    lead.commit("RELEASE", "birch\n")

    commit = lead("git rev-parse HEAD")
    lead(
        f"mailbox create-motion --title 'Release birch' --scope release --ref {commit} --participant @project"
    )
    for worker in workers:
        worker.next(commit)
        worker(f"git merge --ff-only {commit}")
        worker(shlex.join([sys.executable, "check.py"]))
        worker.answer("vote-motion", "yes", "It passes.")
    lead.next("2 yes")
    lead.answer("gate")
    lead(f"git tag v1 {commit}")

    lead("mailbox send --now --to @project --subject Farewell --body 'v1 is tagged. No more work will come.'")
    for worker in workers:
        worker.next("Farewell")


def play(folder: Path) -> None:
    # A home folder of its own keeps this team apart from your agents and settings.
    env = {
        name: value for name, value in os.environ.items() if not re.match("MAILBOX_|CLAUDE|GIT_|XDG_", name)
    }
    env |= dict.fromkeys(("HOME", "USERPROFILE"), str(folder))
    set_up(folder / "shop", env)
    team = [Agent(folder / "shop" / name, env) for name in ("lead", *WORKERS)]
    build(*team)
    release(*team)
    for agent in team:
        agent.stop()

    costs = {agent.name: agent.cost for agent in team}
    costs["all"] = sum(costs.values(), Counter())
    print("agent  commands  characters of output  characters from hooks")
    for name, cost in costs.items():
        print(f"{name:5}{cost['commands']:10}{cost['output']:22}{cost['hooks']:23}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        play(Path(temporary).resolve())
