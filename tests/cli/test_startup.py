"""The modules that common commands import: what decides their speed, and steadier to test than time."""

import sys

import pytest

from support import eventually

_REPORTING_IMPORTS = """
import atexit, sys
import click, pluggy
before = set(sys.modules)
atexit.register(lambda: print(*sorted(set(sys.modules) - before), file=sys.stderr))
from ainbox.__main__ import main
main()
"""
CHEAP = {
    *(
        "json",
        "_json",
        "dataclasses",
        "copy",
        "zlib",
        "gc",
        "fcntl",
        "msvcrt",
        "math",
        "datetime",
        "_datetime",
    ),
    *("__future__", "encodings", "importlib", "collections", "errno", "threading"),
}
EVERY_COMMAND = """
    __main__ _api _cli _cli.completers _cli.empty_values _cli.interrupts _cli.invocation _cli.main
    _cli.options _cli.output _cli.root
    _core _core.caches _core.clock _core.config_file _core.errors _core.exchange _core.files
    _core.folder_index _core.header _core.id_ledger _core.ids
    _core.installation _core.locks _core.message _core.message_files
    _core.message_format _core.names _core.places _core.presence _core.scalars _core.session
    _core.host_sessions _core.state_files _core.used_workspaces _core.settings _core.text _core.workspace
    _core.receipts _core.record_updates _core.reminders
    _exchange _exchange.folder _exchange.folder_records _exchange.plugin _exchange.shared_root
    _extend _extend.builtin _extend.discovery _extend.hookspecs _extend.manager _mail _mail.plugin
"""
SENDING = "_cli.bodies _core.letter _core.pushing _core.sending _mail.send_commands"
READING = "_cli.page _core.inbox _core.pulling _core.reading _mail.read_commands _mail.views"


def imports(one, *arguments):
    return set(
        one.run(*arguments, command=[sys.executable, "-c", _REPORTING_IMPORTS]).err.split("\n")[-2].split()
    )


@pytest.mark.parametrize(
    ("arguments", "own"),
    [
        (("send", "--now", "--to", "alice", "--subject", "Re: x"), SENDING),
        (("list",), READING),
        (("read",), READING),
    ],
    ids=["send", "list", "read"],
)
def test_a_common_command_imports_only_these(alice, home, arguments, own):
    alice.run("config", "--set", "auto_sync", "false")
    alice.send("alice", "Re: plan")
    eventually(lambda: alice.run("plugins") and list(home.rglob("plugins-*")))
    imported = imports(alice, *arguments)
    ours = {name.removeprefix("ainbox.") for name in imported if name.startswith("ainbox.")}
    assert ours == {*EVERY_COMMAND.split(), *own.split()}
    assert {name.partition(".")[0] for name in imported} - {"ainbox"} <= CHEAP
    assert "importlib.metadata" not in imported


def test_help_imports_no_command(alice):
    assert [name for name in imports(alice, "--help") if name.endswith("commands")] == []
