"""The project's own end-to-end tests, run again on the built zipapp."""

import json
import os
import subprocess
import sys

import pytest
from install_support import PYTHON

import support
from support import ROOT, program

_MAIL = "tests/test_mail.py::test_"
ON_EVERY_PYTHON = [
    "tests/install/test_end_to_end.py::test_the_command_under_test_is_the_one_that_was_asked_for",
    f"{_MAIL}a_message_goes_from_outbox_to_exchange_to_inbox_to_archive",
    f"{_MAIL}a_draft_is_sent_and_kept",
    "tests/test_conversations.py::test_asking_twice_in_one_thread_gets_each_its_own_answer",
    "tests/test_init.py::test_init_makes_the_folders_and_instructions_and_is_safe_to_repeat",
]
# What a zipapp could break: streams, encodings and signals, PyYAML and watchdog without their compiled
# parts, package data, and each feature's imports.
THROUGH_THE_LAUNCHER = [
    *ON_EVERY_PYTHON,
    f"{_MAIL}the_body_comes_back_exactly",
    f"{_MAIL}japanese_and_emoji_survive_a_legacy_code_page",
    f"{_MAIL}a_body_is_inert_at_a_terminal",
    f"{_MAIL}a_bad_draft_is_refused",
    "tests/test_conversations.py",
    "tests/test_help.py::test_every_way_of_asking_for_help_agrees",
    "tests/ballots/test_ballot_commands.py::test_a_ballot_from_invitation_to_outcome",
    "tests/channel/test_official_client.py::test_a_conversation_with_events",
    "tests/hosts/test_hook.py::test_a_session_hears_of_each_message_once_and_is_held_once",
    "tests/runs/test_protocol.py::test_a_message_goes_from_send_to_ack",
    "tests/search/test_search.py::test_every_folder_is_searched_and_nothing_is_marked_read",
]
# Modules that need an extra, or pytest, may lack those; none may lack a module of Python's or of ours.
_IMPORTING_EVERYTHING = """
import importlib, os, pkgutil, sys
sys.path.append(sys.argv[1])
import ainbox, platformdirs, rich.table, watchdog.observers, yaml
present = {*sys.stdlib_module_names, *os.listdir(sys.argv[1]), "tomllib"}
for module in pkgutil.walk_packages(ainbox.__path__, "ainbox.", onerror=lambda name: None):
    try:
        importlib.import_module(module.name)
    except ainbox.MailboxError as error:
        assert error.code == "missing_extra", error
    except ModuleNotFoundError as error:
        assert error.name.partition(".")[0] not in present, f"{module.name}: {error}"
"""


def passes(tests, command, tmp_path):
    pytest_run = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path / 'inner'}",
    ]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["AINBOX_TEST_COMMAND"] = json.dumps(list(map(str, command)))
    done = subprocess.run(
        [*pytest_run, *tests], cwd=ROOT, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_command_under_test_is_the_one_that_was_asked_for(alice):
    (about,) = [
        one["message"] for one in alice.json("doctor", status=None)["findings"] if one["check"] == "install"
    ]
    assert ("installed by" in about) == ("AINBOX_TEST_COMMAND" not in os.environ), support.MAILBOX


def test_through_the_launcher(installed, tmp_path):
    passes(THROUGH_THE_LAUNCHER, [installed.launcher], tmp_path)


def test_through_shiv(zipapp, tmp_path, monkeypatch):
    monkeypatch.setenv("SHIV_ROOT", str(tmp_path / "shiv"))
    passes(ON_EVERY_PYTHON, [PYTHON, "-S", zipapp], tmp_path)


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13"])
def test_on_each_python(machine, zipapp, tmp_path, version):
    python = program(f"python{version}")
    assert machine.run(python, zipapp, "--version").out.endswith("(AInbox)\n")
    machine.install(zipapp, python=python)
    assert f"on Python {version}." in machine.mailbox("doctor").out
    passes(ON_EVERY_PYTHON, [machine.launcher], tmp_path)
    machine.run(python, "-IS", "-c", _IMPORTING_EVERYTHING, machine.trees()[0] / "site-packages")
