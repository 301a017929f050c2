"""The outside programs that `./scripts/test --all` needs, installed in `.programs/` of the checkout.

This takes Debian or Ubuntu, with npm and micromamba. Only `_SYSTEM` packages need root.
"""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from _environment import ROOT, step

FOLDER = ROOT / ".programs"
BIN = FOLDER / "bin"

_SYSTEM = ("chromium", "curl", "git", "strace", "wine", "zsh")
# Unpacked and not installed, since installing a server's package also starts it.
_DEBIAN = ("age", "docker-registry", "nats-server")
_CONDA = {
    "tools": {"powershell": "pwsh", "shellcheck": "shellcheck", "actionlint": "actionlint", "oras": "oras"},
    "sandbox": {"bubblewrap": "bwrap", "socat": "socat"},  # For Claude Code's.
    **{f"python3.{minor}": {f"python=3.{minor}": f"python3.{minor}"} for minor in (10, 11, 12, 13)},
}
_NPM = {
    "hosts": {
        "@anthropic-ai/claude-code@2.1.358": "claude",
        "@github/copilot@1.0.102": "copilot",
        "@openai/codex@0.177.3": "codex",
        "@google/gemini-cli@0.72.0": "gemini",
    },
    "opencode": {"opencode-ai@1.19.5": "opencode"},
}
# It needs a newer Node.js than the others. That stays off PATH, so that they keep theirs.
_QWEN, _QWENS_NODE = "@qwen-code/qwen-code@0.24.4", "nodejs=22"


def install() -> None:
    BIN.mkdir(parents=True, exist_ok=True)
    from_system(*_SYSTEM)
    once("debian", list(_DEBIAN), _from_debian)
    for name, packages in _CONDA.items():
        once(name, list(packages), partial(from_conda, packages))
    for name, packages in _NPM.items():
        once(name, list(packages), partial(_from_npm, packages))
    once("qwen", [_QWEN, _QWENS_NODE], _qwen)


def once(name: str, packages: list[str], fill: Callable[[Path], None]) -> None:
    folder, stamp = FOLDER / name, FOLDER / f"{name}.txt"
    wanted = "\n".join([str(folder), *packages])
    if not stamp.exists() or stamp.read_text("utf-8") != wanted:
        print(f"Installing {', '.join(packages)} ...", file=sys.stderr, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        fill(folder)
        stamp.write_text(wanted, "utf-8")


def from_system(*wanted: str) -> None:
    if not (packages := [name for name in wanted if not shutil.which(name)]):
        return
    print(f"Installing {', '.join(packages)} ...", file=sys.stderr, flush=True)
    as_root = ["sudo"] if os.name == "posix" and os.geteuid() else []
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]
    remedy = f"Install {', '.join(packages)} yourself."
    step([*apt, "update"], remedy)
    step([*apt, "install", "--no-install-recommends", *packages], remedy)


def _from_debian(folder: Path) -> None:
    (folder / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "--quiet", f"--option=Dir::State::Lists={folder / 'lists'}", "--option=Dir::Cache="]
    remedy = "--all needs Debian or Ubuntu; elsewhere, leave it out."
    step([*apt, "update"], remedy)
    step([*apt, "download", *_DEBIAN], remedy, folder=folder)
    for package in folder.glob("*.deb"):
        step(["dpkg-deb", "--extract", str(package), str(folder)], remedy)
    for program in folder.glob("usr/*bin/*"):
        _link(program)


def from_conda(packages: dict[str, str], folder: Path, *options: str) -> None:
    only_conda_forge = ["--no-rc", "--override-channels", "--channel=conda-forge"]
    places = [f"--root-prefix={FOLDER / 'conda'}", f"--prefix={folder}"]
    step(
        ["micromamba", "create", "--yes", "--quiet", *only_conda_forge, *places, *options, *packages],
        "--all needs micromamba, and conda-forge within reach.",
        variables={"HOME": str(FOLDER)},
    )
    for program in filter(None, packages.values()):
        _link(folder / "bin" / program)


def _from_npm(packages: dict[str, str], folder: Path) -> None:
    # The hosts' own install scripts run here, so they get no real home folder. npm keeps its settings.
    home = folder / "home"
    home.mkdir(parents=True)
    settings = os.environ.get("npm_config_userconfig", str(Path.home() / ".npmrc"))  # noqa: SIM112
    step(
        [
            "npm",
            "install",
            f"--prefix={folder}",
            "--no-audit",
            "--no-fund",
            "--no-update-notifier",
            *packages,
        ],
        "--all needs Node.js 20 or newer, and npm's registry within reach.",
        variables={"HOME": str(home), "npm_config_userconfig": settings},
    )
    shutil.rmtree(home)
    for program in packages.values():
        _link(folder / "node_modules" / ".bin" / program)


def _qwen(folder: Path) -> None:
    _from_npm({_QWEN: "qwen"}, folder)
    from_conda({_QWENS_NODE: ""}, folder / "node")
    _link(folder / "node_modules" / ".bin" / "qwen", run_by=folder / "node" / "bin" / "node")


def _link(program: Path, run_by: Path | None = None) -> None:
    """A script, since `pwsh` does not find its files from a symbolic link."""
    link = BIN / program.name
    link.unlink(missing_ok=True)
    command = shlex.join(map(str, [run_by, program] if run_by else [program]))
    link.write_text(f'#!/bin/sh\nexec {command} "$@"\n', "utf-8")
    link.chmod(0o755)
