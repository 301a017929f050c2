"""Finding outside programs. One that is on PATH but does not run, such as a shim of pyenv, does not count."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

# What shells, version managers and Windows exit with for a program that is not there.
_NOT_FOUND = (126, 127, 9009)
_OFFLINE = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "COPILOT_AUTO_UPDATE": "false",
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
}


def find_program(name):
    on_path = filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path()))
    return next(filter(None, map(_working, on_path)), None)


def program(name):
    return find_program(name) or pytest.skip(f"{name} is not installed, or does not run")


@functools.cache
def _working(path):
    if Path(path).name.startswith("python"):
        # The interpreter itself, since even an active shim fails in the bare environment of a test.
        status, executable = _try(path, "-c", "import sys; print(sys.executable)")
        return executable if status == 0 else None
    if ".programs" in Path(path).parts:  # --all installed it, and some take seconds to start.
        return path
    return None if _try(path, "--version")[0] in _NOT_FOUND else path


def _try(*command):
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "PYENV_VERSION") if name in os.environ}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        env = {**kept, **_OFFLINE, "HOME": home, "USERPROFILE": home}
        try:
            done = subprocess.run(command, input=b"", capture_output=True, cwd=home, env=env, timeout=120)
        except OSError:
            return 126, ""
    return done.returncode, os.fsdecode(done.stdout).strip()
