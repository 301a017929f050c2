"""An .exe that runs a script, as pip makes them: distlib's stub, a `#!` line and a zip.

A .cmd file would not do, since cmd.exe parses its arguments again and a subject could become a command.
"""

from __future__ import annotations

import glob
import io
import os
import sysconfig
import tempfile
import zipfile
from contextlib import suppress

from ainbox._core.errors import MailboxError
from ainbox._core.system import files

from . import pip_tool
from .generations import new_name

_STUBS = {"win32": "t32.exe", "win-arm64": "t64-arm.exe"}


def running(script: str, interpreter_line: str) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), script)
    return _stub() + f"#!{interpreter_line}\n".encode() + packed.getvalue()


def _stub() -> bytes:
    name = "pip/_vendor/distlib/" + _STUBS.get(sysconfig.get_platform(), "t64.exe")
    if found := files.read_bytes(os.path.join(sysconfig.get_path("purelib"), name)):
        return found
    if wheel := pip_tool.bundled_wheel():
        with zipfile.ZipFile(wheel) as archive, suppress(KeyError):
            return archive.read(name)
    raise MailboxError(
        "This Python has no pip, from which mailbox.exe is made",
        "Install a full one: winget install Python.Python.3.13",
    )


def move_away(path: str) -> None:
    """Windows will not remove a program that is running, but lets it be renamed on its disk."""
    for left in glob.glob(glob.escape(path) + ".*.old"):
        with suppress(OSError):
            os.unlink(left)
    try:
        os.rename(path, os.path.join(tempfile.gettempdir(), f"ainbox-{new_name()}.old"))
    except OSError:
        os.rename(path, f"{path}.{new_name()}.old")
