"""ensure-mailbox and the wrappers, for sh and for PowerShell."""

import json
import os
import shutil

import pytest

from ainbox import __version__

from support import program
from support.install import PYTHON, write_script

VERSION = f"mailbox {__version__} (AInbox)"
AWKWARD = [
    "",
    "two words",
    'say "hi"',
    "it's",
    "a,b",
    "--subject=Re: x",
    "*",
    "$HOME",
    "%PATH%",
    "a b\\",
    "1e3",
    "\u00e9\n2",
]
_ECHO = """
import json, sys
if sys.argv[1:] == ["--version"]:
    sys.exit(print("mailbox 0 (AInbox)"))
print(json.dumps([sys.argv[1:], sys.stdin.buffer.read().decode()]))
sys.exit(7)
"""


@pytest.fixture
def echoing(machine, tmp_path):
    """A `mailbox` that shows what reached it."""
    (tmp_path / "echo.py").write_text(_ECHO)
    write_script(machine.launcher, f'exec {PYTHON} {tmp_path / "echo.py"} "$@"')
    return machine


@pytest.mark.posix
@pytest.mark.parametrize("shell", ["bash", "sh", "zsh"])
def test_sourcing_installs_once_and_leaves_the_shell_and_its_stdin_alone(machine, release, zipapp, shell):
    write_script(machine.tools / "mailbox", "echo mailbox 0.2.0")
    script = f"""
        set -u; before=$(set +o)
        . {release}/ensure-mailbox.sh; first=$PATH
        . {release}/ensure-mailbox.sh
        [ "$before" = "$(set +o)" ] && [ "$first" = "$PATH" ] &&
            mailbox --version && read -r line && echo "$line"
    """
    settings = {"AINBOX_ARCHIVE_PATH": zipapp, **({"AINBOX_INSTALLERS": release} if shell == "sh" else {})}
    first = machine.run(program(shell), "-c", script, env=settings, stdin="kept\n")
    assert first.out == f"{VERSION}\nkept\n"
    assert first.err.count("Installed mailbox") == 1
    assert machine.run(program(shell), "-c", script, env=settings, stdin="kept\n").err == ""


@pytest.mark.posix
def test_a_failure_never_ends_the_caller_but_fails_the_script_run_by_itself(machine, release):
    script = f'set -euo pipefail; . {release}/ensure-mailbox.sh; echo "alive [$AINBOX_MAILBOX]"'
    result = machine.run(program("bash"), "-c", script)
    assert result.out == "alive []\n"
    assert "names no repository" in result.err
    machine.run("sh", release / "ensure-mailbox.sh", status=1)
    assert machine.run(release / "mailbox.sh", "list", status=1).out == ""


@pytest.mark.posix
def test_alone_it_fetches_the_installer(machine, server, release, zipapp):
    machine.add("curl")
    shutil.copy(release / "ensure-mailbox.sh", machine.project)
    unexported = f"AINBOX_BASE_URL={server.offer('/files', release, zipapp)}; AINBOX_INSTALL_DIR=bin"
    result = machine.run("sh", "-c", f"{unexported}; . ./ensure-mailbox.sh; cd /; mailbox --version")
    assert result.out == f"{VERSION}\n"


@pytest.mark.posix
def test_mailbox_sh_keeps_arguments_stdin_and_status_even_when_linked_as_mailbox(echoing, release):
    echoing.add("mailbox", release / "mailbox.sh")
    assert echoing.run("mailbox", *AWKWARD, stdin="a\r\n\u00e9", status=7).json() == [AWKWARD, "a\r\n\u00e9"]


def test_ensure_mailbox_ps1_installs_once_and_never_ends_the_caller(machine, server, release, zipapp):
    shutil.copy(release / "ensure-mailbox.ps1", machine.project)
    script = f"""
        $ErrorActionPreference = 'Stop'
        . '{release / "ensure-mailbox.ps1"}'
        "alive [$env:AINBOX_MAILBOX]"
        $env:AINBOX_BASE_URL = '{server.offer("/files", release, zipapp)}'
        . ./ensure-mailbox.ps1
        . ./ensure-mailbox.ps1
        mailbox --version
    """
    result = machine.powershell(script)
    assert result.out.splitlines() == ["alive []", VERSION]
    assert "names no repository" in result.err
    assert result.err.count("Installed mailbox") == 1


def test_mailbox_ps1_installs_and_sends(machine, release, zipapp):
    wrapper = f"& '{release / 'mailbox.ps1'}'"
    script = f"'The body' | {wrapper} send --now --to project --subject 'a \"b\" & c'; exit $LASTEXITCODE"
    machine.powershell(script, env={"AINBOX_ARCHIVE_PATH": zipapp})
    message = machine.json("read")
    assert (message["subject"], message["body"].strip()) == ('a "b" & c', "The body")


@pytest.mark.posix
def test_mailbox_ps1_keeps_arguments_stdin_and_status(echoing, release):
    wrapper = release / "mailbox.ps1"
    as_process = echoing.run(
        program("pwsh"), "-NoProfile", "-File", wrapper, *AWKWARD, stdin="a\r\n\u00e9", status=7
    )
    assert as_process.json() == [AWKWARD, "a\r\n\u00e9"]

    quoted = " ".join("'" + word.replace("'", "''") + "'" for word in AWKWARD)
    script = f"$out = 'x', '\u00e9' | & '{wrapper}' {quoted} c,d 007 12e4; $out; $LASTEXITCODE"
    shown, status = echoing.powershell(script).out.splitlines()
    assert json.loads(shown) == [[*AWKWARD, "c,d", "007", "12e4"], f"x{os.linesep}\u00e9{os.linesep}"]
    assert status == "7"
    assert echoing.run(program("pwsh"), "-NoProfile", "-File", wrapper, status=7).json() == [[], ""]
