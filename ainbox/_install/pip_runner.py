"""Running pip with this interpreter. The release build uses it too, so it needs the standard library only."""

from __future__ import annotations

import glob
import os
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache

from ainbox._core.errors import MailboxError

# They override a user's pip configuration, which would break our installs.
_PIP_SETTINGS = {
    "PIP_REQUIRE_VIRTUALENV": "false",
    "PIP_USER": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "true",
    "PIP_NO_INPUT": "true",
}
_UNWANTED = ("PYTHONPATH", "PYTHONHOME")
_ERROR_PREFIXES = ("ERROR:", "error:", "The user requested", "WARNING: Retrying (Retry(total=0")


def run(doing: str, *arguments: str) -> None:
    """`doing` completes "Cannot ...". Paths must be absolute."""
    done = _call([*_command(), *arguments])
    if done.returncode:
        lines = [line.strip() for line in done.stdout.splitlines() if line.strip()]
        causes = [
            line for line in lines if line.startswith(_ERROR_PREFIXES) or " depends on " in line
        ] or lines[-3:]
        raise MailboxError(
            f"Cannot {doing}: pip says: {' '.join(causes)[-900:].rstrip('.')}",
            "Check the name or path, and that pip can reach a package index. Nothing was changed.",
        )


def bundled_wheel() -> str | None:
    """The pip that a Python carries for new virtual environments."""
    folders = [
        sysconfig.get_config_var("WHEEL_PKG_DIR"),
        f"{sysconfig.get_path('stdlib')}/ensurepip/_bundled",
    ]
    wheels = (sorted(glob.glob(f"{glob.escape(folder)}/pip-*.whl")) for folder in folders if folder)
    return next((found[-1] for found in wheels if found), None)


@cache
def _command() -> list[str]:
    if _call([sys.executable, "-c", "import pip"]).returncode == 0:
        return [sys.executable, "-m", "pip"]
    if wheel := bundled_wheel():
        return [sys.executable, os.path.join(wheel, "pip")]
    raise MailboxError(
        f"{sys.executable} has no pip", "Install it; on Debian or Ubuntu, that is python3-pip."
    )


def _call(command: list[str]) -> subprocess.CompletedProcess[str]:
    """In an empty folder, since Python would import from the current one, which may be anyone's clone."""
    kept = {name: value for name, value in os.environ.items() if name not in _UNWANTED}
    with tempfile.TemporaryDirectory() as empty:
        return subprocess.run(
            command,
            cwd=empty,
            # pip runs `rustc --version`, which would make rustup create ~/.rustup.
            env={**_rustup_home(empty), **kept, **_PIP_SETTINGS},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )


def _rustup_home(aside: str) -> dict[str, str]:
    return {} if os.path.isdir(os.path.expanduser("~/.rustup")) else {"RUSTUP_HOME": aside}
