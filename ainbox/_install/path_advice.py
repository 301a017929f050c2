"""Whether `mailbox` means our launcher, and the line that would make it so. No profile is ever edited."""

from __future__ import annotations

import codecs
import os
import shlex
import shutil
import sys

from ainbox._core.system import files

_PROFILES = {"zsh": "~/.zshrc", "bash": "~/.bash_profile" if sys.platform == "darwin" else "~/.bashrc"}


def problem(launcher: str) -> str | None:
    found = shutil.which("mailbox")
    if found is None:
        return f"{os.path.dirname(launcher)} is not on PATH"
    if os.path.samefile(found, launcher) or _is_link_to(found, launcher):
        return None
    return f"Another `mailbox` comes first on PATH: {found}"


def _is_link_to(found: str, launcher: str) -> bool:
    """The script that hooks put on an agent's PATH has a file `target` beside it, which names its program."""
    try:
        target = files.read_bytes(os.path.join(os.path.dirname(found), "target")) or b""
        return os.path.samefile(os.fsdecode(target.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")), launcher)
    except (OSError, ValueError):
        return False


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
