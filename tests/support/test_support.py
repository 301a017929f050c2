"""The helpers and options without which other tests could pass while they check nothing."""

import ast
import os
import pkgutil
import re
import subprocess
import sys
import zipfile

import pytest

from support import ROOT
from support.install import edited_zipapp, write_script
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


def test_a_patch_reaches_a_module_that_has_imported_the_name():
    code = """
import ainbox._api as importer
patch("ainbox._core.errors.typed_errors", "changed")
sys.exit(importer.typed_errors)
"""
    assert subprocess.run(patched(code=f"import sys{code}"), capture_output=True).stderr.strip() == b"changed"


def test_an_edit_of_a_missing_member_of_a_zipapp_fails(tmp_path):
    zipfile.ZipFile(tmp_path / "empty.pyz", "w").close()
    with pytest.raises(AssertionError, match="has no gone"):
        edited_zipapp(tmp_path / "empty.pyz", tmp_path / "edited.pyz", {"gone.py": str})


def private_names_in(text):
    """Dotted names, those in a line of code that imports them, and the paths of modules."""
    yield from re.findall(r"\bainbox\._\w+(?:[.:]\w+)*", text)
    for module, names in re.findall(r"from (ainbox\._[\w.]+) import (\w[\w, ]*)", text):
        yield from (f"{module}.{name.split()[0]}" for name in names.split(","))
    yield from (path.replace("/", ".") for path in re.findall(r"\b(ainbox/_[a-z][\w/]*)\.py\b", text))


def test_each_private_name_that_stands_in_a_string_exists():
    """No checker reads strings, so a rename would otherwise show only in a slow test or a benchmark."""
    sources = [path for top in ("tests", "benchmarks", "scripts") for path in (ROOT / top).rglob("*.py")]
    named = {
        name: path
        for path in sources
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for name in private_names_in(node.value)
    }
    assert named
    gone = []
    for name, path in named.items():
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            gone.append(f"{path.relative_to(ROOT)}: {name}")
    assert gone == []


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
