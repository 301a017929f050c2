"""Running the tests on Python and PowerShell for Windows, under Wine. They live in `.programs/windows`."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

import _programs
from _environment import ROOT, step

_FOLDER = _programs.FOLDER / "windows"
_PYTHON, _VENV, _PREFIX = _FOLDER / "python", _FOLDER / "venv", _FOLDER / "prefix"
_CHOSEN = ROOT / "tests" / "windows" / "under_wine.txt"
_VERSION = "3.11"
_CONDA = (f"python={_VERSION}", "powershell")
# No wheel that is written in Rust loads in Wine 8: pyrage, mcp, and later releases of hypothesis.
# pip reads markers for the system that it runs on, so what only Windows needs is named here.
_WHEELS = (
    *("click", "platformdirs", "pluggy", "PyYAML", "rich", "watchdog", "colorama", "tzdata"),
    *("apprise", "nats-py", "Jinja2", "markdown-it-py", "starlette", "uvicorn"),
    *("hatchling", "hypothesis<6.150", "pip", "pytest", "pytest-timeout", "pytest-xdist"),
)
_MAKE_MAILBOX_EXE = """
import sysconfig
from pip._vendor.distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sysconfig.get_path("scripts"))
maker.variants = {""}
maker.make("mailbox = ainbox.__main__:main")
"""
_OVERRIDES = (
    "ucrtbase=n,b",  # Wine's own C runtime sets no errno for a lock that is taken.
    "mountmgr.sys=",  # Each look at a file would ask it, which doubles the time of a command.
    "explorer.exe=",  # It would keep open the pipes of whichever process first needs it.
    "mshtml,winemenubuilder.exe,winedbg.exe=",  # They would download, write menus, or wait for a click.
)
# PowerShell needs the list of drives, which mountmgr.sys would make.
_LIST_DRIVES = r"""
import ctypes
for drive in "CZ":
    assert ctypes.windll.kernel32.DefineDosDeviceW(1, drive + ":", r"\Device\HarddiskVolume" + drive)
"""
_REMEDY = "The tests for Windows need Debian's Wine, on x86-64."


def install() -> None:
    _programs.from_system("wine")
    _programs.once("windows", [*_CONDA, *_WHEELS], _fill)


def passes(programs: Path, arguments: Sequence[str]) -> bool:
    """Run pytest, by default on the chosen set. `programs` is the folder of our own environment."""
    arguments = arguments or ["--no-skips", *_CHOSEN.read_text("utf-8").split()]
    print("== pytest, under Wine", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Else Wine would stay.
    for described in programs.parent.glob("lib/*/site-packages/ainbox-*.dist-info"):
        shutil.copytree(described, _VENV / "Lib" / "site-packages" / described.name, dirs_exist_ok=True)
    with _running() as (scratch, variables):
        release = scratch / "release"
        step([str(programs / "python"), "scripts/build-release", f"--out={release}"], "Mend the build.")
        variables["AINBOX_TEST_RELEASE"] = _on_drive(release)
        places = [f"--basetemp={_on_drive(scratch / 't')}", "-p", "no:cacheprovider"]
        command = [*_python(), "-m", "pytest", *places, *arguments]
        # PowerShell does nothing without a console, which Wine makes from a terminal. And Python does not
        # start with a file for its output.
        ours, terminal = os.openpty()
        pytest = subprocess.Popen(
            command, cwd=ROOT, env=variables, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        threading.Thread(target=_show, args=(pytest.stdout,), daemon=True).start()
        threading.Thread(target=_drain, args=(ours,), daemon=True).start()
        return pytest.wait() == 0


def _drain(terminal: int) -> None:
    while os.read(terminal, 65536):
        pass


def _show(pipe: BufferedReader) -> None:
    while printed := os.read(pipe.fileno(), 65536):
        os.write(1, printed)


def _fill(folder: Path) -> None:
    _programs.from_conda(dict.fromkeys(_CONDA, ""), _PYTHON, "--platform=win-64")
    for library in _PYTHON.glob("Library/bin/*.dll"):  # So that it runs with any PATH.
        if not (_PYTHON / library.name).exists():
            os.link(library, _PYTHON / library.name)
    # As `venv --symlinks` makes one. The usual kind starts two processes for each command.
    packages, scripts = _VENV / "Lib" / "site-packages", _VENV / "Scripts"
    scripts.mkdir(parents=True)
    for file in (_PYTHON / "python.exe", *_PYTHON.glob("*.dll")):
        os.link(file, scripts / file.name)
    (_VENV / "pyvenv.cfg").write_text(f"home = {_on_drive(_PYTHON)}\ninclude-system-site-packages = false\n")
    for_windows = ["--platform=win_amd64", f"--python-version={_VERSION}", "--only-binary=:all:"]
    quietly = ["--quiet", "--no-cache-dir", "--no-compile", "--disable-pip-version-check"]
    pip = [str(ROOT / ".venv" / "bin" / "python"), "-m", "pip", "install", *quietly]
    step([*pip, *for_windows, f"--target={packages}", *_WHEELS], "Check that pip can reach a package index.")
    (packages / "ainbox.pth").write_text(os.path.relpath(ROOT, packages))
    (_PREFIX / "drive_c").mkdir(parents=True)
    with _running() as (scratch, variables):
        _quietly(["wine", "winecfg", "-v", "win10"], variables)
        _quietly([*_python(), "-c", _MAKE_MAILBOX_EXE], variables)
        _stop(variables)  # That saves the registry.
        _copy_registry(scratch / "prefix", _PREFIX)
    for link in filter(Path.is_symlink, list(_PREFIX.glob("drive_c/users/**/*"))):
        link.unlink()  # They lead into the temporary folder.


@contextmanager
def _running() -> Iterator[tuple[Path, dict[str, str]]]:
    """A temporary folder, and the variables for a Wine that stays up while the block runs.

    Each run has a registry of its own. Its link to `/` must not be in the checkout, which tools walk.
    """
    with tempfile.TemporaryDirectory(prefix="ainbox-wine-") as scratch:
        prefix = Path(scratch, "prefix")
        (prefix / "dosdevices").mkdir(parents=True)
        _copy_registry(_PREFIX, prefix)
        (prefix / "drive_c").symlink_to(_PREFIX / "drive_c")
        (prefix / "dosdevices" / "c:").symlink_to("../drive_c")
        (prefix / "dosdevices" / "z:").symlink_to("/")
        variables = {
            **{name: value for name, value in os.environ.items() if name.startswith("AINBOX_TEST_")},
            "PATH": os.defpath,
            "HOME": scratch,
            "TMPDIR": scratch,
            "LANG": "C.UTF-8",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "PIP_NO_INDEX": "1",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
            "WINEPREFIX": str(prefix),
            "WINEPATH": ";".join(map(_on_drive, [_VENV / "Scripts", _PYTHON / "powershell"])),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": ";".join(_OVERRIDES),
        }
        # In the background it would be scheduled apart from its clients, and take thrice as long under load.
        subprocess.Popen(["wineserver", "--foreground", "--persistent"], env=variables)
        try:
            time.sleep(0.5)  # If it is not up by then, Wine starts one in the background.
            # The first command also starts Wine's services, which would keep a pipe open.
            _quietly([*_python(), "-c", _LIST_DRIVES], variables)
            yield Path(scratch), variables
        finally:
            _stop(variables)


def _python() -> list[str]:
    return ["wine", _on_drive(_VENV / "Scripts" / "python.exe")]


def _stop(variables: dict[str, str]) -> None:
    for option in ("--kill", "--wait"):
        subprocess.call(["wineserver", option], env=variables)


def _copy_registry(source: Path, target: Path) -> None:
    for file in (*source.glob("*.reg"), *source.glob(".update-timestamp")):
        shutil.copy2(file, target)


def _quietly(command: list[str], variables: dict[str, str]) -> None:
    nowhere = subprocess.DEVNULL
    if subprocess.call(command, env=variables, stdin=nowhere, stdout=nowhere, stderr=nowhere):
        sys.exit(f"Failed: {' '.join(command)}\n{_REMEDY}")


def _on_drive(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")
