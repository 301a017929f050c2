"""The project's own end-to-end tests, run again on the built zipapp."""

import contextlib
import http.client
import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

import support
from support import ROOT, finish, program
from support.crypto import files_holding
from support.install import PYTHON, pip_settings, write_script
from support.wine import IS_WINE

_MAIL = "tests/mail/test_mail.py::test_"
THROUGH_SHIV = [
    "tests/install/test_end_to_end.py::test_the_command_under_test_is_the_one_that_was_asked_for",
    f"{_MAIL}a_message_goes_from_outbox_to_exchange_to_inbox_to_archive",
]
# What a zipapp could break: streams, encodings and signals, PyYAML and watchdog without their compiled
# parts, package data, and each feature's imports.
THROUGH_THE_LAUNCHER = [
    *THROUGH_SHIV,
    f"{_MAIL}a_draft_is_sent_and_kept",
    f"{_MAIL}a_bad_draft_is_refused",
    f"{_MAIL}the_body_comes_back_exactly",
    f"{_MAIL}japanese_and_emoji_survive_a_legacy_code_page",
    f"{_MAIL}a_body_is_inert_at_a_terminal",
    "tests/mail/test_conversations.py::test_asking_twice_in_one_thread_gets_each_its_own_answer",
    "tests/mail/test_conversations.py::test_ctrl_c_ends_a_wait_with_one_line",
    "tests/cli/test_help.py::test_every_way_of_asking_for_help_agrees",
    "tests/ballots/test_ballot_commands.py::test_a_ballot_from_invitation_to_outcome",
    "tests/mcp_server/test_official_client.py::test_a_conversation_with_events",
    "tests/hosts/test_hook.py::test_a_session_hears_of_each_message_once_and_is_held_once",
    "tests/runs/test_protocol.py::test_a_message_goes_from_send_to_ack",
    "tests/search/test_search.py::test_every_folder_is_searched_and_nothing_is_marked_read",
]
_ONE_OF_A_KIND = "not copilot and not election and not motion"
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
    tests = [test for test in tests if not (IS_WINE and "official_client" in test)]  # It needs Rust's wheels.
    pytest_run = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        f"-k={_ONE_OF_A_KIND}",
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


def test_through_the_launcher(machine, shipped, tmp_path):
    machine.install(shipped)
    passes(THROUGH_THE_LAUNCHER, [machine.launcher], tmp_path)


def test_through_shiv(shipped, tmp_path, monkeypatch):
    monkeypatch.setenv("SHIV_ROOT", str(tmp_path / "shiv"))
    passes(THROUGH_SHIV, [PYTHON, "-S", shipped], tmp_path)


@pytest.mark.posix
def test_each_feature_answers_from_the_bare_zipapp(machine, shipped, tmp_path):
    def bare(*words, **options):
        return machine.run(PYTHON, shipped, *words, **options).out

    host = write_script(tmp_path / "claude", "echo '[]'")
    assert "did not install" in bare("init", "-g", env={"MAILBOX_CLAUDE_BIN": host}, status=1)
    data = machine.home / ".local" / "share" / "ainbox"
    assert machine.run(data / "agent-bin" / "mailbox", "--version").out.endswith("(AInbox)\n")
    assert list(machine.home.rglob("marketplace/plugins/claude/ainbox/hooks/hooks.json"))

    bare("--as", "bob", "create-motion", "--title", "Xylophones", "--participant", "project")
    session = json.dumps({"session_id": "s", "cwd": str(machine.project)})
    assert "Xylophones" in bare("hook", "claude", "SessionStart", stdin=session)
    assert "Xylophones" in bare("search", "xylophones")
    assert json.loads(bare("--run", "job", "run-create", "--label", "L"))["ok"]
    server = machine.start(PYTHON, shipped, "mcp")
    server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n')
    server.stdin.flush()
    assert json.loads(server.stdout.readline())["result"]["tools"]


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13"])
def test_on_each_python(machine, shipped, version):
    python = program(f"python{version}")
    machine.install(shipped, python=python)
    machine.mailbox("init")
    assert f"on Python {version}." in machine.mailbox("doctor").out

    asking = machine.start(machine.launcher, "ask", "--to", "bob", "--subject", "Why?", "--body", "Say.")
    machine.run(python, shipped, "--as", "bob", "wait")
    question = machine.json("--as", "bob", "read")
    machine.mailbox("--as", "bob", "reply", "--id", question["id"], stdin="Just so.")
    assert "Just so." in finish(asking).out

    machine.mailbox("--run", "job", "run-create", "--label", "L")
    assigned = machine.json("--run", "job", "assign", "--to", "bob", "--send-key", "k", "--body", "Go.")
    assert os.path.isfile(assigned["data"]["packet"]["skill_path"])
    assert machine.run(assigned["data"]["packet"]["mailbox_cli"], "search", "just").out
    machine.run(python, "-IS", "-c", _IMPORTING_EVERYTHING, machine.trees()[0] / "site-packages")


def test_the_real_extras_work_through_the_launcher_and_the_bare_zipapp(
    machine, shipped, nats_server, nats_team
):
    machine.install(shipped)
    assert machine.json("keys", "init", status=1)["error"]["hint"] == "Run: mailbox plugins install crypto"
    extras = ("crypto", "nats", "notify", "web")
    machine.mailbox("plugins", "install", *extras, env={"PIP_NO_INDEX": 0, **pip_settings()})
    machine.mailbox("config", "-g", "--set", "notify", "nosuch://place")
    assert "Apprise cannot use" in machine.json("notify", status=3)["error"]["message"]
    machine.mailbox("config", "-g", "--set", "notify", "")

    machine.env["MAILBOX_SHARED"] = nats_server.url(nats_team)
    machine.mailbox("keys", "init")
    machine.run(PYTHON, shipped, "--as", "bob", "keys", "init")
    machine.mailbox("send", "--now", "--encrypt", "--to", "bob", "--subject", "Sealed", stdin="xylophone")
    assert files_holding("xylophone", nats_server.folder) == []
    assert "xylophone" in machine.run(PYTHON, shipped, "--as", "bob", "read").out

    for command in ([machine.launcher], [PYTHON, shipped]):
        url = urlsplit(machine.start(*command, "web").stdout.readline().decode().strip())
        for path in ("", "static/page.js"):
            with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=120)) as browser:
                browser.request("GET", url.path + path)
                assert browser.getresponse().status == 200
