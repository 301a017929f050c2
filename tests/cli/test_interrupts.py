"""Ctrl-C as a command starts, and in the middle of an import."""

import sys

import pytest

_PRESS = "signal.raise_signal(signal.SIGINT)"
_MODULES = {
    "in generated code": f"exec({_PRESS!r})",
    "in a callback": f"class Lock: pass\nweakref.finalize(Lock(), lambda: {_PRESS})",
    "in a class": f"class Field:\n  def __set_name__(*_): {_PRESS}\nclass Record:\n  field = Field()",
    "in an import that fails": f"{_PRESS}\nraise ImportError",
    "twice in an import that hangs": f"{_PRESS}\n{_PRESS}\ntime.sleep(600)",
}


@pytest.mark.posix
@pytest.mark.parametrize("source", _MODULES.values(), ids=_MODULES)
def test_ctrl_c_inside_an_import_ends_the_command_with_one_line(alice, tmp_path, source):
    # Only a wait imports ctypes (on Linux) or watchdog, so these stand in for them at a known moment.
    for module in ("ctypes", "watchdog"):
        (tmp_path / f"{module}.py").write_text(
            f"import signal, time, weakref\n{source}\nevents = observers = None\nCDLL = str\n"
        )
    options = {"command": [sys.executable, "-m", "ainbox"], "env": {"PYTHONPATH": tmp_path}}
    assert alice.fails(130, "wait", "--timeout", 30, **options) == "Error: Interrupted. Nothing was lost."


@pytest.mark.posix
@pytest.mark.parametrize("module", ["click", "ainbox._cli.root", "ainbox._runs.plugin", "ainbox._runs.call"])
@pytest.mark.parametrize("line", ["--run job wait --timeout 30", "wait --timeout 30 --run=job"])
def test_ctrl_c_as_a_run_command_starts_gives_the_envelope(alice, module, line):
    answer = alice.run(*line.split(), command=pressing_at(module), status=130).json()
    assert (answer["ok"], answer["error"]["code"]) == (False, "interrupted")


@pytest.mark.posix
@pytest.mark.parametrize("module", ["click", "ainbox._mail.send_commands"])
def test_ctrl_c_as_another_command_starts_gives_its_json_error(alice, module):
    line = ("send", "--to", "bob", "--subject", "--run", "--body", "b")
    answer = alice.json(*line, command=pressing_at(module), status=130)
    assert (list(answer), answer["error"]["code"]) == (["error"], "interrupted")
    assert alice.files("outbox") == []


def pressing_at(module):
    source = f"""
import signal, sys
class Finder:
    def find_spec(name, *_):
        if name == {module!r}:
            {_PRESS}
sys.meta_path.insert(0, Finder)
from ainbox.__main__ import main
main()
"""
    return [sys.executable, "-c", source]
