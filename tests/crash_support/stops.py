"""One command, stopped at each of its steps in turn, from the same start each time."""

import itertools
import re
import signal
from pathlib import Path

from . import forked
from .snapshot import Snapshot
from .steps import KILL

_FEWEST_STEPS = 4
# Ids, times, checksums and the names of temporary files.
_BY_CHANCE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}|T\d{6}Z|[0-9a-f]*)|\d{4}-[-\dT:]{14}Z|(?<=/ids/)\w\w\b")


def sandbox_root():
    return Path.home().parent


def without_chance(text):
    return _BY_CHANCE.sub("*", text)


def stops(command, *faults):
    """Yields stopped runs, with the sandbox as each left it. It ends as a whole run leaves it.

    A run that leaves the same files and says the same as an earlier one is passed over.
    """
    start, seen = Snapshot(sandbox_root()), set()
    for fault in faults:
        for step in itertools.count(1):
            start.restore()
            run = forked.run(command, watch={"root": sandbox_root(), "fault": fault, "at": step})
            assert "Traceback" not in run.err, (run.steps, run.err)
            if not run.steps:
                break
            assert (run.status == -signal.SIGKILL) == (fault == KILL), run
            if (left := _left_by(run, start)) not in seen:
                seen.add(left)
                yield run
        assert run.status == 0, run
        assert step > _FEWEST_STEPS, f"only {step - 1} steps were found for {fault}"


def _left_by(run, start):
    said = re.sub(r"\S*/\S*|No space left on device|Input/output error", "", run.out + run.err)
    changes = sorted(without_chance(f"{path} {content}") for path, content in start.changes().items())
    return run.status, without_chance(said), *changes


def kills(one, *arguments):
    return stops(forked.mailbox(one, *arguments), KILL)
