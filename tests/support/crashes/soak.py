"""Many agents write to each other and read, each killed at random, and every message is accounted for."""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from ainbox._cli.main import run

_LARGEST_BATCH = 60
_LETTER = re.compile(r"<(agent\d+) (\d+)>")
_KILLED = "(killed)"
_TRY_AGAIN = 6


class Agent:
    def __init__(self, root, name, recipients, seed):
        self.name, self.folder = name, root / name
        self.recipients = recipients
        self.output, self._errors, self._progress = (
            self.folder / file for file in ("out", "err", "progress")
        )
        self._rounds = _rounds(len(recipients), random.Random(f"{seed} {name}"))
        self.folder.mkdir()
        self._progress.touch()

    def live(self):
        """Carry on with the round that the last life was in. Its send key makes that safe."""
        for numbers in self._rounds[self._progress.stat().st_size :]:
            self._send(numbers)
            self.read()
            _append(self._progress, ".")

    def _send(self, numbers):
        letters = [
            {"to": self.recipients[number], "subject": "Soak", "body": f"<{self.name} {number}>"}
            for number in numbers
        ]
        if len(letters) == 1:
            what = [f"--{key}={value}" for key, value in letters[0].items()]
        else:
            (self.folder / "batch").write_text("\n".join(map(json.dumps, letters)))
            what = ["--batch", "batch"]
        self.command("send", "--now", f"--send-key={numbers[0]}", *what, output=os.devnull)

    def read(self):
        self.command("read", "--all", output=self.output, allowed=(0, 1))  # 1 is for an empty inbox.

    def command(self, *arguments, output=os.devnull, allowed=(0,)):
        os.chdir(self.folder)
        with (
            open(output, "a") as out,
            open(self._errors, "a") as err,
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            while (status := run(list(arguments))) == _TRY_AGAIN:
                pass
        assert status in allowed, f"`{' '.join(arguments)}` exited {status}; see {self._errors}"

    def letters_in(self, folder):
        paths = sorted((self.folder / ".mailbox" / folder).glob("*.md"))
        return [letter for path in paths for letter in _letters(path.read_text())]


def _rounds(count, chance):
    """Half are one message, and half a batch."""
    rounds, start = [], 0
    while start < count:
        size = chance.choice((1, chance.randint(2, _LARGEST_BATCH)))
        rounds.append(range(start, min(count, start + size)))
        start += size
    return rounds


def _append(path, text):
    with open(path, "a") as stream:
        stream.write(text)


def _letters(text):
    return [(sender, int(number)) for sender, number in _LETTER.findall(text)]


def _start_life(agent, seconds):
    """Unhandled, SIGPROF ends a process as SIGKILL does. It goes by CPU time, so load changes nothing."""
    if child := os.fork():
        return child
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        agent.live()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _live_out(agents, chance, mean_life):
    """Returns the number of kills."""
    living, waiting, kills = {}, list(agents), 0
    try:
        while waiting or living:
            while waiting:
                agent = waiting.pop()
                living[_start_life(agent, 1e-3 + chance.expovariate(1 / mean_life))] = agent
            child, status = os.wait()
            agent, status = living.pop(child), os.waitstatus_to_exitcode(status)
            assert status in (0, -signal.SIGPROF), f"{agent.name} ended with status {status}"
            if status:
                _append(agent.output, _KILLED)
                waiting.append(agent)
                kills += 1
    finally:
        for child in living:
            os.kill(child, signal.SIGKILL)
    return kills


def _faults_of(agent, agents):
    due = [(one.name, n) for one in agents for n, to in enumerate(one.recipients) if to == agent.name]
    archived = agent.letters_in("archive")
    lives = [_letters(text) for text in agent.output.read_text().split(_KILLED)]
    shown = [letter for life in lives for letter in life]
    in_order = [
        _by_sender(letters) == _by_sender(sorted(letters)) for letters in (archived, [*dict.fromkeys(shown)])
    ]
    # A reader that dies between printing a message and archiving it shows that one again.
    excused = Counter(life[-1] for life in lives[:-1] if life)
    return Counter(
        {
            "lost": len(set(due) - set(archived)),
            "never shown": len(set(due) - set(shown)),
            "doubled": (Counter(archived) - Counter(due)).total(),
            "shown twice without a kill": (Counter(shown) - Counter(due) - excused).total(),
            "agents with mail out of order": not all(in_order),
            "not once in sent/": agent.letters_in("sent")
            != [(agent.name, n) for n in range(len(agent.recipients))],
            "left behind": len(agent.letters_in("outbox") + agent.letters_in("inbox")),
        }
    )


def _by_sender(letters):
    return sorted(letters, key=lambda letter: letter[0])


def soak(root, options):
    chance = random.Random(options.seed)
    names = [f"agent{number}" for number in range(options.agents)]
    each = options.messages // options.agents
    agents = [Agent(root, name, chance.choices(names, k=each), options.seed) for name in names]
    for agent in agents:
        agent.read()
    kills = _live_out(agents, chance, options.life)
    for agent in agents:
        agent.command("sync")
    for agent in agents:
        agent.read()
    faults = sum((_faults_of(agent, agents) for agent in agents), Counter())
    faults["left behind"] += len(list(Path.home().glob(".mailbox/shared/outbox/*.md")))
    return {"agents": len(agents), "messages": each * len(agents), "kills": kills, "faults": dict(+faults)}


def main():
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--life", type=float, default=0.4, help="the mean CPU seconds until a kill")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    root = Path(tempfile.mkdtemp(prefix="ainbox-soak-"))
    print(f"Working in {root}, which stays if there is a fault.", file=sys.stderr)
    os.environ.clear()
    os.environ["HOME"] = str(root / "home")
    Path.home().mkdir()
    started = time.monotonic()
    result = soak(root, options)
    print(
        json.dumps(
            {**result, "seconds": round(time.monotonic() - started), "cpu": round(sum(os.times()[:4]))}
        )
    )
    if result["faults"] or not result["kills"]:
        sys.exit(1)
    shutil.rmtree(root)


if __name__ == "__main__":
    main()
