"""The soaks, at a part of their size. docs/testing.md says how to run all of them."""

import json
import sys

import pytest

from support import ROOT
from support.slow_tests import IS_THOROUGH


@pytest.mark.posix
def test_agents_that_are_killed_at_random_get_each_message_once_and_in_order(alice, tmp_path):
    soak = [sys.executable, "-m", "support.crashes.soak", "--agents=4", "--messages=200", "--life=0.1"]
    result = alice.run(command=soak, cwd=ROOT / "tests", env={"TMPDIR": tmp_path}).json()
    assert (result["messages"], result["faults"]) == (200, {})


@pytest.mark.posix
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("kind", ["folder", "nats"])
def test_agents_that_are_killed_at_random_end_each_task_once_and_in_order(kind, alice, tmp_path, request):
    if kind == "nats":
        request.getfixturevalue("over_nats")
    count = 500 if IS_THOROUGH else 150
    soak = [sys.executable, "-m", "support.crashes.task_soak", tmp_path, 16, count]
    process = alice.start(command=list(map(str, soak)), cwd=ROOT / "tests")
    try:
        out, err = process.communicate()  # It gives up by itself when nothing moves.
    finally:
        process.terminate()
        process.wait()
    assert process.returncode == 0, err.decode()
    logged = json.loads(out)
    assert logged["heard"] == count
    assert min(logged[what] for what in ("killed", "handed", "won")) > 0
