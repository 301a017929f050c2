"""The virtual environments that the scripts make for themselves, inside the checkout."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def prepare(name: str, *requirement_files: str) -> Path:
    """Install the checkout in the environment `name`, if it is out of date. Returns its programs' folder."""
    if sys.version_info < (3, 10):  # noqa: UP036 - this is how an older Python finds out
        sys.exit("AInbox needs Python 3.10 or newer. Run this script with one: python3.12 " + sys.argv[0])
    folder = ROOT / name
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    inputs = [(ROOT / file).read_text("utf-8") for file in ("pyproject.toml", *requirement_files)]
    wanted = "\n".join([str(ROOT), *inputs])
    stamp = folder / "installed.txt"
    if (
        stamp.exists()
        and stamp.read_text("utf-8") == wanted
        and any(p.exists() for p in programs.glob("python*"))
    ):
        return programs
    print(f"Setting up {name} ...", file=sys.stderr, flush=True)
    requirements = [f"--requirement={file}" for file in requirement_files]
    quietly = ["--quiet", "--no-cache-dir", "--disable-pip-version-check"]
    step([sys.executable, "-m", "venv", "--clear", str(folder)], "On Debian or Ubuntu, install python3-venv.")
    step(
        [str(programs / "python"), "-m", "pip", "install", *quietly, "--editable=.", *requirements],
        "Check that pip can reach a package index.",
    )
    stamp.write_text(wanted, "utf-8")
    return programs


def step(
    command: list[str], remedy: str, *, folder: Path = ROOT, variables: dict[str, str] | None = None
) -> None:
    """Run a command quietly. If it fails, end with its output and `remedy`."""
    # pip asks rustc for its version, upon which rustup would settle in the home folder.
    env = {**os.environ, "RUSTUP_HOME": str(ROOT / ".venv-rustup"), **(variables or {})}
    try:
        done = subprocess.run(
            command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
    except FileNotFoundError:
        sys.exit(f"There is no {command[0]}. {remedy}")
    if done.returncode:
        sys.exit(f"{done.stdout.decode(errors='replace')}\nFailed: {' '.join(command)}\n{remedy}")


def with_home(home: Path) -> dict[str, str]:
    """This process's variables, with `home` for the home folder and no mailbox settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("MAILBOX_", "XDG_"))}
    return {**kept, **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home))}
