"""Settings that another package declares."""

import sys

import pytest

from ainbox._core.config.settings import HookSettings, Settings
from ainbox._core.config.trust import settings_of
from ainbox.plugin import Setting

from support import drop

DECLARING = """
from datetime import date
from ainbox import hookimpl
from ainbox.plugin import Setting

@hookimpl
def ainbox_settings():
    yield Setting({name!r}, range(1, 10), 3, "How many pages a day.", variable="PAGER_LIMIT")
    yield Setting("pager_team", list, [], "Who is paged.")
    yield Setting("pager_until", date.fromisoformat, None, "The last day.", user_only=True)
"""


@pytest.fixture
def declare(tmp_path, monkeypatch):
    def install(name="pager_limit"):
        site = tmp_path / "site"
        drop(site, DECLARING.format(name=name), name="pager.py")
        drop(site / "pager-1.0.dist-info", "Name: pager\nVersion: 1.0\n", name="METADATA")
        drop(site / "pager-1.0.dist-info", "[ainbox]\npager = pager\n", name="entry_points.txt")
        monkeypatch.setenv("PYTHONPATH", str(site))

    return install


def test_config_lists_and_sets_them_with_their_types(alice, declare):
    declare()
    assert "How many pages a day." in alice.run("config", "--help").out
    assert "pager_limit: 3" in alice.run("config").out.splitlines()
    assert alice.json("config", "--set", "pager_limit", "5")["value"] == 5
    alice.run("config", "--set", "pager_team", "ann, bob")
    alice.run("config", "-g", "--set", "pager_until", "2030-01-31")
    expected = {"pager_limit": 5, "pager_team": ["ann", "bob"], "pager_until": "2030-01-31"}
    assert alice.json("config").items() >= expected.items()
    listed = alice.json("config", env={"PAGER_LIMIT": "7"})
    assert (listed["pager_limit"], listed["sources"]["pager_limit"]) == (7, "PAGER_LIMIT")


def test_a_bad_value_is_refused_and_doctor_finds_one_in_a_file(alice, declare):
    declare()
    assert "from 1 to 9" in alice.fails(3, "config", "--set", "pager_limit", "10")
    assert "'soon'" in alice.fails(3, "config", "-g", "--set", "pager_until", "soon")
    assert "Add -g" in alice.fails(3, "config", "--set", "pager_until", "2030-01-31")
    drop(alice.box, "pager_limit: many\n", name="config.yaml")
    assert "pager_limit" in alice.run("doctor", status=1).out
    alice.send("bob")


def test_a_workspace_cannot_set_what_is_the_users(alice, declare):
    declare()
    drop(alice.box, "pager_until: 2030-01-31\n", name="config.yaml")
    assert alice.json("config")["pager_until"] is None
    assert "counts only with `config -g`" in alice.run("config").err


@pytest.mark.parametrize("name", ["wake", "sources", "encrypt_logs", "Pager Limit"])
def test_a_plugin_with_an_unusable_name_is_skipped(alice, declare, name):
    declare(name)
    listed = alice.run("config")
    assert "Skipped the plugin 'pager'" in listed.err
    assert "pager_team" not in listed.out


def test_a_hook_gets_the_value_that_a_command_last_saw(alice):
    workspace = str(alice.folder)
    drop(alice.box, "pager_limit: 5\npager_url: https://me:secret@host\n", name="config.yaml")
    alice.run("list")
    drop(alice.box, "pager_limit: 9\n", name="config.yaml")
    recorded = settings_of(workspace)
    in_hook = Settings(workspace, from_hook=HookSettings(recorded, None))
    assert in_hook.get(Setting("pager_limit", int, 3, "")) == 5
    assert "secret" not in str(recorded)


def test_a_send_imports_no_feature_for_its_settings(alice):
    code = "import atexit, sys, ainbox.__main__ as m; atexit.register(lambda: print(*sys.modules)); m.main()"
    sent = alice.run("send", "--to", "bob", "--subject", "s", command=[sys.executable, "-c", code])
    assert [name for name in sent.out.split() if name.endswith(".settings")] == [
        "ainbox._core.config.settings"
    ]
