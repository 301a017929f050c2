"""The helpers and options without which other tests could pass while they check nothing."""

import os
import subprocess
import sys

import pytest

from support import ROOT
from support.install import write_script
from support.patching import patched
from support.programs import find_program


@pytest.mark.posix
@pytest.mark.parametrize("name", ["python3.10", "node"])
def test_a_program_that_does_not_run_is_passed_over(name, tmp_path, monkeypatch):
    write_script(tmp_path / "shims" / name, "echo 'pyenv: command not found' >&2; exit 127")
    monkeypatch.setenv("PATH", str(tmp_path / "shims"))
    assert find_program(name) is None
    working = write_script(tmp_path / "bin" / name, f'exec "{sys.executable}" "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path / 'shims'}:{tmp_path / 'bin'}")
    assert find_program(name) == (str(working) if name == "node" else sys.executable)


def test_a_patch_takes_effect_and_one_of_a_missing_name_fails(alice):
    assert "only=this" in alice.run(command=patched({"sys.argv": ["mailbox", "only=this"]}), status=2).err
    done = subprocess.run(patched({"ainbox.Mailbox.gone": 1}), capture_output=True, text=True)
    assert done.returncode == 1
    assert "There is no ainbox.Mailbox.gone to patch" in done.stderr


def collect(*arguments, **variables):
    env = {name: value for name, value in os.environ.items() if not name.endswith("_SAMPLE")}
    command = [sys.executable, "-m", "pytest", "--collect-only", "-qp", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=ROOT, env=env | variables, capture_output=True, text=True)


def test_a_run_says_which_sample_is_absent():
    done = collect("--no-skips", "tests/compatibility/test_0_2_sample.py", "tests/setup/test_init.py")
    assert done.returncode == 0
    assert "test_0_2_sample.py::" not in done.stdout
    assert "since AINBOX_0_2_SAMPLE is not set" in done.stdout


@pytest.mark.parametrize("folder", ["", "missing"])
def test_a_sample_without_files_fails_the_run(tmp_path, folder):
    done = collect("tests/setup/test_init.py", AINBOX_AGENT_MAILBOX_SAMPLE=str(tmp_path / folder))
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "holds no files" in done.stderr
