"""What common commands must not import. That decides their speed, and is steadier to test than time."""

import importlib.util
import sys

import pytest

from support import eventually
from support.hooks import HostSession

LIBRARIES = {"yaml", "watchdog", "rich", "nacl", "pyrage", "nats"}
WEB_STACK = {"starlette", "uvicorn", "jinja2", "markdown_it"}
STANDARD_LIBRARY = {"sqlite3", "asyncio", "ssl", "http", "email", "multiprocessing", "importlib.metadata"}
HEAVY = LIBRARIES | WEB_STACK | STANDARD_LIBRARY
# Each costs a millisecond or more.
SELDOM_NEEDED = {
    "subprocess",
    "click.shell_completion",
    "ainbox._ballots.model",
    "ainbox._core.mail.ask",
    "ainbox._core.mail.retract",
    "ainbox._core.public_values",
    "ainbox._reservations.store",
}
SELDOM_NEEDED |= {f"ainbox._plugins.{name}" for name in ("checks", "replies", "status", "tools")}
# The idle hook runs after every tool call, and may take little longer than an empty Python.
HEAVY_FOR_AN_IDLE_HOOK = HEAVY | {"click", "pluggy", "platformdirs", "json", "dataclasses", "subprocess"}

_REPORTING_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from ainbox.__main__ import main
main()
"""


def imports(agent, *arguments):
    result = agent.run(*arguments, command=[sys.executable, "-c", _REPORTING_IMPORTS])
    imported = set(result.err.splitlines()[-1].split())
    assert "click" in imported, result
    return imported


@pytest.fixture
def mail_id(alice, home):
    """Of a message to alice. Her settings and the list of plugins are cached, as after any first command."""
    alice.run("config", "--set", "auto_sync", "true")
    sent = alice.send("alice", "Re: plan")
    eventually(lambda: alice.run("plugins") and list(home.rglob("plugins-*")))
    return sent


@pytest.mark.parametrize(
    "command",
    ["send --now --to alice --subject Hello", "list", "read", "reply --id {id} --body Yes", "sync", "--help"],
)
def test_a_common_command_imports_nothing_heavy(alice, mail_id, command):
    assert imports(alice, *command.format(id=mail_id).split()) & HEAVY == set()


@pytest.mark.parametrize("command", ["send --now --to alice --subject Hello", "read", "next", "task take"])
def test_a_common_command_imports_no_feature_that_is_not_in_use(alice, mail_id, command):
    alice.run("task", "add", "--title", "Parse")
    assert imports(alice, *command.split()) & (HEAVY | SELDOM_NEEDED) == set()


@pytest.mark.parametrize("command", ["send --now --to alice --subject Hello", "list", "read"])
def test_plain_mail_needs_neither_notices_nor_waiting(alice, mail_id, command):
    alice.run("sync")
    assert imports(alice, *command.split()) & {"ainbox._core.notices", "ainbox._core.wait"} == set()


def test_an_idle_hook_does_not_even_import_the_command_line(alice):
    alice.run("list")
    session = HostSession(alice)
    session("start")
    session.settle()
    assert session.imports() & HEAVY_FOR_AN_IDLE_HOOK == set()


def test_help_imports_no_command(alice):
    assert [name for name in imports(alice, "--help") if name.endswith("commands")] == []


def test_each_forbidden_name_is_a_module():
    assert [
        name for name in HEAVY_FOR_AN_IDLE_HOOK | SELDOM_NEEDED if not importlib.util.find_spec(name)
    ] == []
