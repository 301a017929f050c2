"""A pytest fixture for plugin authors: real `mailbox` processes, far from the real home folder.

Enable it with `pytest_plugins = ["ainbox.testing"]`, and ask for `sandbox`.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ainbox._core.config.host_sessions import ID_VARIABLES, SIGN_VARIABLES
from ainbox._hosts.plugin import ainbox_hosts

__all__ = ["Sandbox", "sandbox"]

# `init -g` and `uninstall` would follow these to the real settings.
_HOST_FOLDERS = tuple(host.folder_variable for host in ainbox_hosts())


class Sandbox:
    """A home folder of its own at `home`, whose `.mailbox/` is the shared root."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.home = root / "home"
        self.home.mkdir()

    def workspace(self, agent: str) -> Path:
        """The folder that gives `agent` its name."""
        path = self._root / agent
        path.mkdir(exist_ok=True)
        return path

    def run(self, agent: str, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Run `mailbox` in the workspace of `agent`."""
        return subprocess.run(
            [sys.executable, "-m", "ainbox", *arguments],
            cwd=self.workspace(agent),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )


@pytest.fixture
def sandbox(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Sandbox:
    """Points this process, and so its children too, at a new `Sandbox`."""
    created = Sandbox(tmp_path_factory.mktemp("sandbox"))
    for name in list(os.environ):
        if name.startswith(("MAILBOX_", "XDG_")) or name in (*ID_VARIABLES, *SIGN_VARIABLES, *_HOST_FOLDERS):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(created.home))
    for name in ("APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(created.home / "AppData" / name))
    return created
