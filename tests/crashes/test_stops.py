"""Whatever stops a command, and wherever, the mail ends up as it does after an undisturbed run."""

import os
import re

import pytest

from support.crashes import forked
from support.crashes.scenarios import SCENARIOS, outcome
from support.crashes.snapshot import Snapshot
from support.crashes.steps import READ_ERROR
from support.crashes.stops import sandbox_root, stops

pytestmark = pytest.mark.posix

PASSED_OVER = re.compile("Warning: (Skipped|Something may be missing|Ballots cannot be checked)")


class Trial:
    def __init__(self, scenario, agents):
        self.scenario, self.agents = scenario, agents
        self.archived_before = self.bodies_archived()
        start = Snapshot(sandbox_root())
        self.untouched = outcome(scenario, agents)
        start.restore()
        assert forked.run(scenario.command).status == 0
        self.undisturbed = outcome(scenario, agents)
        start.restore()

    def bodies_archived(self):
        texts = (path.read_text() for one in self.agents for path in one.files("archive"))
        return {text.rpartition("---")[2].strip() for text in texts}

    def recover(self, run, *, repeating_at_once):
        if run.status == 5 and self.scenario.shows:
            assert PASSED_OVER.search(run.err), "it said that nothing awaits"
        elif run.status > 0:
            assert run.err.splitlines()[-1].startswith("Error: ")
        if run.fault == READ_ERROR and self.scenario.is_safe():
            return
        shown = run.out
        if repeating_at_once or not self.is_done_once_all_have_synced(run):
            repeat = forked.run(self.scenario.command)
            assert repeat.status == 0 or (self.scenario.shows and repeat.status == 5), repeat
            assert outcome(self.scenario, self.agents) == self.undisturbed
            shown += repeat.out
        assert all(
            text in shown for text in self.scenario.shows or self.bodies_archived() - self.archived_before
        )

    def is_done_once_all_have_synced(self, run):
        found = outcome(self.scenario, self.agents)
        if run.status == 0 and not PASSED_OVER.search(run.err):
            assert found == self.undisturbed, "it said that it was done"
        elif self.scenario.is_atomic and found != self.undisturbed:
            assert found == self.untouched, "it is half done"
        elif run.status > 0 and self.scenario.repeat == "a second one" and found == self.undisturbed:
            assert "all the same" in run.err, "it is done, and the error invites doing it again"
        return found == self.undisturbed


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_stop_at_any_step_loses_and_doubles_nothing(name, alice, bob, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # No power is cut here.
    scenario = SCENARIOS[name](alice, bob)
    for constant, value in scenario.command.constants.items():
        monkeypatch.setattr(constant, value)
    trial = Trial(scenario, (alice, bob))
    failures = {}
    for number, run in enumerate(stops(scenario.command)):
        try:
            trial.recover(run, repeating_at_once=scenario.repeat == "harmless" and number % 2)
        except AssertionError as failure:
            failures[f"Stopped at `{run.steps[0]}`, with status {run.status}. {run.err}"] = failure
    if failures:
        pytest.fail("\n".join([*failures, f"The first: {next(iter(failures.values()))}"]), pytrace=False)


@pytest.mark.parametrize("name", [name for name in SCENARIOS if "task_" in name and name != "task_take"])
def test_a_step_of_a_task_that_is_repeated_has_one_effect(name, alice, bob):
    """As after a kill at the very end. Only every second stop above is repeated in any case."""
    scenario, outcomes = SCENARIOS[name](alice, bob), []
    for _ in range(2):
        assert forked.run(scenario.command).status == 0
        outcomes.append(outcome(scenario, (alice, bob)))
    assert outcomes[0] == outcomes[1]
