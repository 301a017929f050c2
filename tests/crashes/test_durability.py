"""The order of writes, fsyncs and renames, as the kernel sees it, leaves nothing to a power cut."""

import os
import re
from collections import Counter

import pytest

from support import program
from support.crashes import forked, power_cut
from support.crashes.installing import installing
from support.crashes.scenarios import SCENARIOS
from support.crashes.stops import sandbox_root

pytestmark = pytest.mark.linux


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """Runs a command, and returns its system calls and the steps that the harness saw."""
    log = tmp_path_factory.mktemp("strace") / "log"
    server = forked.Server(program("strace"), *power_cut.STRACE_OPTIONS, f"--output={log}")

    def run(command):
        start = log.stat().st_size if log.exists() else 0
        done = server.run(command, watch={"root": sandbox_root()})
        assert done.status == 0, done
        return power_cut.calls_in(log.read_bytes()[start:].decode(), sandbox_root()), done.steps

    yield run
    server.close()


@pytest.mark.parametrize("name", [*SCENARIOS, "install"])
def test_all_is_on_disk_before_its_source_goes_or_it_is_reported(name, traced, alice, bob):
    calls, steps = traced(installing("1") if name == "install" else SCENARIOS[name](alice, bob).command)
    assert power_cut.faults_in(calls) == []

    for of_folders in (True, False):
        careless = [call for call in calls if call.kind != "fsync" or os.path.isdir(call.path) != of_folders]
        assert power_cut.faults_in(careless), "the check passes without fsyncs too"

    # Python writes compiled modules by a way of its own, and SQLite its files.
    taken = [
        f"{kind} {path}".replace(f"{sandbox_root()}/", "")
        for kind, path, _ in calls
        if not re.search(r"\.pyc|/sqlite(/db[-\w]*)?$", path)
    ]
    seen = [re.sub("^open", "create", step) for step in steps]
    assert not Counter(taken) - Counter(seen), "the harness cannot stop the program at these"
