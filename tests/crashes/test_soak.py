"""The soak at a five-hundredth of its size. `./scripts/soak` runs all of it."""

import sys

import pytest

from support import ROOT


@pytest.mark.posix
def test_agents_that_are_killed_at_random_get_each_message_once_and_in_order(alice, tmp_path):
    soak = [sys.executable, "-m", "support.crashes.soak", "--agents=4", "--messages=200", "--life=0.1"]
    result = alice.run(command=soak, cwd=ROOT / "tests", env={"TMPDIR": tmp_path}).json()
    assert (result["messages"], result["faults"]) == (200, {})
