"""One command, stopped at each of its steps in turn, from the same start each time."""

import itertools
import re
import signal
from pathlib import Path

from support.crashes import forked
from support.crashes.snapshot import Snapshot
from support.crashes.steps import DISK_FULL, IO_ERROR, KILL, READ_ERROR
from support.slow_tests import IS_THOROUGH

# The first step and the stride of each fault. To be quick, the two errors take turns.
_QUICK = {KILL: (1, 1), DISK_FULL: (1, 2), IO_ERROR: (2, 2)}
_ALL = dict.fromkeys((*_QUICK, READ_ERROR), (1, 1)) if IS_THOROUGH else _QUICK
_FEWEST_STEPS = 4
# Ids, times, checksums and the names of temporary files.
_BY_CHANCE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}|T\d{6}Z|[0-9a-f]*)|\d{4}-[-\dT:]{14}Z|(?<=/ids/)\w\w\b")


def sandbox_root():
    return Path.home().parent


def without_chance(text):
    return _BY_CHANCE.sub("*", text)


def stops(command, faults=_ALL):
    """Yields stopped runs, with the sandbox as each left it. It ends as a whole run leaves it.

    A run that leaves the same files and says the same as an earlier one is passed over.
    """
    start, seen = Snapshot(sandbox_root()), set()
    for fault in faults:
        for step in itertools.count(*_ALL[fault]):
            start.restore()
            run = forked.run(command, watch={"root": sandbox_root(), "fault": fault, "at": step})
            assert "Traceback" not in run.err, (run.steps, run.err)
            if not run.steps:
                break
            assert (run.status == -signal.SIGKILL) == (fault == KILL), run
            if (left := _left_by(run, start)) not in seen:
                seen.add(left)
                yield run._replace(fault=fault)
        assert run.status == 0, run
        assert step > _FEWEST_STEPS, f"only {step - 1} steps were found for {fault}"


def _left_by(run, start):
    said = re.sub(r"\S*/\S*|No space left on device|Input/output error", "", run.out + run.err)
    changes = [
        without_chance(path if path.endswith(".tmp") else f"{path} {content}")  # Nothing reads those.
        for path, content in start.changes().items()
    ]
    return run.status, without_chance(said), *sorted(changes)


def kills(one, *arguments):
    return stops(forked.mailbox(one, *arguments), [KILL])
