"""What a host needs outside its adapter, because commands and the idle hook do not load the adapters."""

import json
import re

import pytest

from ainbox._core.config.host_sessions import SHELL_VARIABLES
from ainbox._hosts.hooks import idle
from ainbox._hosts.plugin import ainbox_hosts

from support import ROOT

HOSTS = {host.name: host for host in ainbox_hosts()}


def test_each_host_has_a_row_of_variables_and_a_generated_plugin():
    assert SHELL_VARIABLES.keys() == HOSTS.keys()
    assert {folder.name for folder in (ROOT / "plugins").iterdir()} == HOSTS.keys()


@pytest.mark.parametrize("name", HOSTS)
def test_the_idle_hook_knows_the_events_before_a_tool(name):
    for event, moment in HOSTS[name].moments.items():
        assert (event in idle.BEFORE_A_TOOL) == (moment in ("before_shell", "before_edit")), event


def test_the_wheel_carries_each_manifest():
    carried = json.loads(re.search(r"(?m)^only-include = (.*)", (ROOT / "pyproject.toml").read_text())[1])
    for host in HOSTS.values():
        assert host.manifest.startswith(tuple(f"{folder}/" for folder in carried))
