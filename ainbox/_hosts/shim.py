"""The folder that holds only a way to start `mailbox`, so that it can go on any agent's PATH.

The plugin's bootstrap scripts write the same files, and know only the home folder, so the place is the same
on every system. `target` names the program, so that a hook can tell when it is gone.
"""

from __future__ import annotations

import os
import shlex
import shutil
import sys

from ainbox._core.system import files, installation

from .marketplace import put


def folder() -> str:
    return os.path.join(files.home(), ".local", "share", "ainbox", "agent-bin")


def point_at_this_program() -> None:
    command = installation.own_command()
    path = os.path.join(folder(), "mailbox")
    put(path, os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
    if sys.platform == "win32":
        quoted = " ".join(f'"{word.replace("%", "%%")}"' for word in command)
        put(f"{path}.cmd", f"@{quoted} %*\r\n".encode("oem", "replace"))
    put(os.path.join(folder(), "target"), os.fsencode(command[0]) + b"\n")
    files.remove(os.path.join(folder(), "failures"))


def unless_on_path() -> str | None:
    """The way to start `mailbox`, for an agent whose shell would not find it."""
    return None if shutil.which("mailbox") else shutil.which("mailbox", path=folder())


def failed_install_log() -> str | None:
    has_failed = os.path.exists(os.path.join(folder(), "failures"))
    return os.path.join(folder(), "install.log") if has_failed else None
