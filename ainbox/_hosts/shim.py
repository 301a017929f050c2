"""The folder that holds nothing but a way to start `mailbox`, so that it can go on any agent's PATH.

The plugins' scripts keep it too, and they know only the home folder; hence one place on every system.
"""

from __future__ import annotations

import os
import shlex
import sys

from .._core import files, installation


def folder() -> str:
    return os.path.join(files.home(), ".local", "share", "ainbox", "agent-bin")


def point_at_this_program() -> None:
    command = installation.own_command()
    path = os.path.join(folder(), "mailbox")
    words = [word.replace(os.sep, "/") for word in command]
    files.replace(path, os.fsencode(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'))
    os.chmod(path, 0o755)
    if sys.platform == "win32":
        quoted = " ".join(f'"{word.replace("%", "%%")}"' for word in command)
        files.replace(f"{path}.cmd", f"@{quoted} %*\r\n".encode("oem", "replace"))
