"""The installed `mailbox` and the bare zipapp, when things happen to them."""

import json
import os
import shutil
import signal
import sys
import zipfile

import pytest

from ainbox import __version__
from ainbox._install import launcher

from support import eventually, finish, obeying_permissions, program, read_only, with_room_for
from support.install import PYTHON, edited_zipapp, with_version, write_script

_STOPPING_WHILE_IT_UNPACKS = """
import os, runpy, signal, sys
def stop(event, arguments):
    if event == "os.chmod" and "click" in str(arguments[0]):
        os.kill(os.getpid(), signal.SIGSTOP)
sys.addaudithook(stop)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def sends_and_reads(run, **options):
    run("send", "--now", "--to", "project", "--subject", "Hi", stdin="", **options)
    return run("read", "--format", "json", **options).json()["subject"] == "Hi"


def test_no_project_or_environment_reaches_the_launchers_python(installed):
    for name in ("click", "ainbox", "json", "sitecustomize"):
        (installed.project / f"{name}.py").write_text("raise SystemExit('the project ran')")
    assert sends_and_reads(installed.mailbox, env={"PYTHONPATH": installed.project, "PYTHONHOME": "/nowhere"})


def test_the_launcher_does_not_depend_on_the_virtual_environment_that_installed_it(machine, zipapp):
    machine.install(zipapp, python=sys.executable)
    assert sys.prefix != sys.base_prefix
    assert os.fsencode(sys.prefix) not in machine.launcher.read_bytes()


def test_what_goes_missing_from_the_tree_is_restored_before_a_command_begins(installed):
    losses = [
        "ainbox/_core/mail/sync.py",
        "ainbox/__init__.py",
        "_ainbox_start.py",
        "ainbox/_setup/MAILBOX.md",
        "",
    ]
    for lost in losses:
        path = installed.trees()[0] / "site-packages" / lost
        path.unlink() if lost else shutil.rmtree(path)
        assert installed.mailbox("send", "--now", "--to", "project", "--subject", "Once", stdin="").err == ""
        assert path.exists()
    assert len(installed.json("list")) == len(losses)


def test_a_whole_tree_is_not_repaired_again_and_again(installed):
    (tree,) = installed.trees()
    before = (tree / "folders.txt").stat().st_ctime_ns
    installed.mailbox("wait", "--timeout", 0.01, status=5)
    installed.mailbox("doctor")
    installed.version()
    assert (tree / "folders.txt").stat().st_ctime_ns == before


@pytest.mark.linux
def test_a_tree_that_cannot_be_repaired_is_passed_over_and_a_lost_one_says_what_to_run(installed):
    (tree,) = installed.trees()
    (tree / "site-packages" / "ainbox" / "_api.py").unlink()
    with read_only(tree) as bound:
        assert sends_and_reads(installed.mailbox, **bound)
    (tree / "mailbox.pyz").unlink()
    assert "Run its installer again" in installed.mailbox("list", status=1).err
    shutil.rmtree(tree)
    assert "Run its installer again" in installed.mailbox("list", status=1).err


@pytest.mark.posix
def test_it_survives_its_interpreter_being_upgraded_or_removed(machine, zipapp, tmp_path):
    def executable_of(name):
        return machine.run(program(name), "-c", "import sys; print(sys.executable)").out.strip()

    python = tmp_path / "python3"
    python.symlink_to(executable_of("python3.10"))
    machine.install(zipapp, python=python)
    assert os.fsencode(python) in machine.launcher.read_bytes()
    python.unlink()
    python.symlink_to(executable_of("python3.13"))
    assert "on Python 3.13" in machine.mailbox("doctor").out

    python.unlink()
    (machine.tools / "python3").unlink()
    assert "needs Python 3.10 or newer" in machine.mailbox("list", status=1).err
    machine.add("python3.12", executable_of("python3.12"))
    machine.mailbox("send", "--now", "--to", "project", "--subject", "s", stdin="Still here")
    (machine.project / "elsewhere").mkdir()
    assert machine.json("read", env={"PATH": machine.project / "elsewhere"})["body"] == "Still here\n"


def test_three_upgrades_leave_a_waiter_unharmed_and_old_trees_go(installed, zipapp, tmp_path):
    (first,) = installed.trees()
    waiter = installed.start(installed.launcher, "wait", "--format", "json", "--as", "waiter")
    eventually(lambda: "waiter" in installed.mailbox("who").out)
    for version in ("2", "3", "4"):
        installed.install(with_version(zipapp, tmp_path, version))
    assert installed.version() == "4"
    assert first in installed.trees()
    assert len(installed.trees()) == 3, "the waiter's, the present one, and the one just replaced"

    installed.mailbox("send", "--now", "--to", "waiter", "--subject", "Late", stdin="")
    assert '"Late"' in finish(waiter).out
    installed.install(tmp_path / "mailbox-4.pyz")
    assert len(installed.trees()) == 1


@pytest.mark.posix
@pytest.mark.parametrize("kind", ["install", "bare"])
def test_twenty_first_runs_at_once_with_one_killed_while_it_unpacks(machine, zipapp, kind):
    command = (PYTHON, zipapp, "--install" if kind == "install" else "--version")
    doomed = machine.start(PYTHON, "-c", _STOPPING_WHILE_IT_UNPACKS, *command[1:])
    assert os.WIFSTOPPED(os.waitpid(doomed.pid, os.WUNTRACED)[1])
    others = [machine.start(*command) for _ in range(19)]
    doomed.send_signal(signal.SIGKILL)
    assert [finish(one).status for one in others] == [0] * 19
    installed = [machine.launcher] if kind == "install" else command[:2]
    assert sends_and_reads(lambda *words, **options: machine.run(*installed, *words, **options))
    assert list(machine.home.rglob("partial-*")) == []


@pytest.mark.linux
def test_an_upgrade_that_fails_keeps_the_old_install(installed, zipapp, tmp_path):
    newer = with_version(zipapp, tmp_path, "2")
    assert "File too large" in installed.install(newer, preexec_fn=with_room_for(100_000), status=1).err
    with read_only(installed.launcher.parent) as bound:
        assert "AINBOX_INSTALL_DIR" in installed.install(newer, status=1, **bound).err
    broken = edited_zipapp(zipapp, tmp_path / "broken.pyz", {"ainbox/_cli/root.py": lambda _: "1 / 0"})
    assert "does not start: ZeroDivisionError" in installed.install(broken, status=1).err
    assert installed.version() == __version__
    assert os.listdir(installed.launcher.parent) == ["mailbox"]


@pytest.mark.linux
def test_with_no_writable_home_the_zipapp_runs_and_installs_elsewhere(machine, shipped, tmp_path):
    (tmp_path / "project").mkdir()
    elsewhere = {"MAILBOX_SHARED": tmp_path / "shared", "AINBOX_INSTALL_DIR": tmp_path / "bin"}
    with read_only(machine.home):
        options = {"env": elsewhere, "cwd": tmp_path / "project", "preexec_fn": obeying_permissions}
        machine.run(shipped, "init", **options)
        assert sends_and_reads(lambda *words, **more: machine.run(shipped, *words, **more), **options)
        machine.install(shipped, **options)
        machine.launcher = tmp_path / "bin" / "mailbox"
        assert sends_and_reads(machine.mailbox, **options)
    assert os.listdir(machine.home) == ["project"]


def test_the_bare_zipapp_restores_its_own_tree_and_can_take_it_back(machine, zipapp):
    machine.run(PYTHON, zipapp, "list")
    (module,) = (machine.home / ".shiv").glob("*/site-packages/ainbox/_api.py")
    module.unlink()
    machine.run(PYTHON, zipapp, "list")
    assert module.exists()
    assert zipapp.name in machine.run(PYTHON, zipapp, "uninstall", "--format", "json").json()["next"]
    assert not module.exists()


def test_an_older_python_is_told_so(machine, zipapp):
    older = "import runpy, sys; sys.version_info = (3, 9); runpy.run_path(sys.argv[1], run_name='__main__')"
    assert "needs Python 3.10 or newer" in machine.run(PYTHON, "-c", older, zipapp, status=1).err


@pytest.mark.posix
def test_the_line_for_path_works_and_another_mailbox_is_pointed_out(machine, zipapp):
    (machine.home / ".profile").write_text("# no line end")
    write_script(machine.tools / "mailbox", "echo another")
    shown = machine.install(zipapp).out
    assert f"comes first on PATH: {machine.tools}" in shown
    machine.run("sh", "-c", shown.splitlines()[-1])
    assert machine.run("sh", "-c", ". ~/.profile; mailbox --version").out.endswith("(AInbox)\n")
    assert "PATH" not in machine.install(zipapp, env={"PATH": machine.launcher.parent}).out
    (machine.tools / "target").write_text(f"{machine.launcher}\n")  # As beside the one that hooks put there.
    assert "PATH" not in machine.install(zipapp).out


def test_the_program_for_windows_is_pips_stub_before_a_script_that_python_runs(installed, tmp_path):
    program_file = tmp_path / "mailbox.exe"
    program_file.write_bytes(launcher.for_windows(str(installed.launcher), str(installed.trees()[0])))
    with zipfile.ZipFile(program_file) as archive:
        head = program_file.read_bytes()[: archive.infolist()[0].header_offset]
    assert head.startswith(b"MZ")
    assert head.endswith(f'#!"{PYTHON}" -IS\n'.encode())
    assert launcher.starts(str(program_file), str(installed.trees()[0]))
    shown = installed.run(PYTHON, "-IS", program_file, "--version", "--format", "json").out
    assert json.loads(shown) == {"version": __version__}


@pytest.mark.posix
def test_ctrl_c_before_the_program_is_imported_gives_the_envelope(installed):
    (start,) = installed.home.rglob("_ainbox_start.py")
    start.write_text(f"import signal; signal.raise_signal(signal.SIGINT)\n{start.read_text()}")
    result = installed.mailbox("--run", "job", "wait", "--timeout", "30", status=130)
    assert result.json()["error"]["code"] == "interrupted"
