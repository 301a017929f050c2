"""Whether `mailbox` means our launcher, and the line that would make it so. No profile is ever edited."""

from __future__ import annotations

import os
import shlex
import shutil
import sys

_PROFILES = {"zsh": "~/.zshrc", "bash": "~/.bash_profile" if sys.platform == "darwin" else "~/.bashrc"}


def problem(launcher: str) -> str | None:
    found = shutil.which("mailbox")
    if found is None:
        return f"{os.path.dirname(launcher)} is not on PATH"
    return None if os.path.samefile(found, launcher) else f"Another `mailbox` comes first on PATH: {found}"


def line(launcher: str) -> str:
    folder = os.path.dirname(launcher)
    if sys.platform == "win32":
        quoted = folder.replace("'", "''")
        present = "[Environment]::GetEnvironmentVariable('Path', 'User')"
        return f"[Environment]::SetEnvironmentVariable('Path', '{quoted};' + {present}, 'User')"
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell == "fish":
        return f"fish_add_path --move {shlex.quote(folder)}"
    export = f'export PATH={shlex.quote(folder)}:"$PATH"'
    # The empty line is for a profile that lacks its last line end.
    return f"printf '\\n%s\\n' {shlex.quote(export)} >> {_PROFILES.get(shell, '~/.profile')}"
