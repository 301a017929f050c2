"""The installed zipapp, against a pip install and against its bare interpreter."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .harness import COMMAND_BUDGET, START_UP_ROUNDS, Bench, Figure, Place, Ratio, Timer

ROOT = Path(__file__).resolve().parent.parent
SEND = ("send", "--now", "--to", "me", "--subject", "Ready", "--body", "The parser is done.")


def _quietly(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True)


def _timers(place: Place, mailbox: str) -> dict[str, Timer]:
    return {
        "read": place.timer(mailbox, "read", before=lambda: place.run(mailbox, *SEND)),
        "list": place.timer(mailbox, "list"),
        "send --now": place.timer(mailbox, *SEND),
    }


def measure(bench: Bench) -> Iterator[Figure]:
    place = bench.place("launcher")
    release, environment = place.workspace.parent / "dist", place.workspace.parent / "venv"
    _quietly(sys.executable, ROOT / "scripts" / "build-release", "--out", release)
    # An environment with nothing else in it, since each .pth file would slow down what we compare with.
    python, by_pip = str(environment / "bin" / "python"), str(environment / "bin" / "mailbox")
    _quietly(sys.executable, "-m", "venv", "--without-pip", environment)
    _quietly(sys.executable, "-m", "pip", "--python", python, "install", *release.glob("*.whl"))
    place.environment["AINBOX_INSTALL_DIR"] = str(place.shared.parent / "bin")
    place.run(python, str(release / "mailbox.pyz"), "--install")
    launcher = str(place.shared.parent / "bin" / "mailbox")

    hook = place.timer(launcher, "hook", "claude", "PostToolUse", stdin=place.hook_input())
    bare = place.timer(python, "-c", "pass", stdin=place.hook_input())
    yield Figure(
        "An idle hook through the launcher, against `python -c pass`", Ratio(hook, bare, START_UP_ROUNDS), 1.3
    )
    listing = place.timer(by_pip, "list")
    yield Figure(
        "`list` through the launcher, against pip's",
        Ratio(place.timer(launcher, "list"), listing, START_UP_ROUNDS),
        1,
    )
    through_shiv = place.timer(python, str(release / "mailbox.pyz"), "list")
    yield Figure("`list` from the bare zipapp, against pip's", Ratio(through_shiv, listing, 5), None)
    imports = place.timer(python, "-c", "import click, pluggy")
    for name, timer in _timers(place, launcher).items():
        yield Figure(
            f"`{name}` through the launcher, against `import click, pluggy`",
            Ratio(timer, imports, START_UP_ROUNDS),
            COMMAND_BUDGET,
        )
