"""The fuzzers' targets, on every input that once found a fault, and on seeded changes to all inputs."""

import os
import random

import pytest

from fuzzing.inputs import as_corpus_line, corpus, mutated
from fuzzing.targets import TARGETS

_TRIES = {
    "message_header": 1500, "batch_lines": 300, "plan_file": 300, "host_settings": 300, "hook_input": 150,
    "headless_output": 1500, "mcp_frames": 300, "task_records": 80, "team_records": 100,
}  # fmt: skip


@pytest.mark.parametrize("name", TARGETS)
def test_input_is_handled_or_refused(name, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    target, inputs, chance = TARGETS[name](), corpus(name), random.Random(1)
    for data in [*inputs, *(mutated(chance.choice(inputs), chance) for _ in range(_TRIES[name]))]:
        try:
            target(data)
        except Exception as error:
            raise AssertionError(as_corpus_line(data)) from error
