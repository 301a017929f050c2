"""Building the wheel, the sdist and mailbox.pyz with the locked tools, to the same bytes every time."""

from __future__ import annotations

import os
import shutil
import stat
import sys
import zipfile
from pathlib import Path

import _locks
from _environment import ROOT, step

_BOOT = ROOT / "ainbox" / "_install" / "boot"
_SHEBANG = b"#!/usr/bin/env python3\n"
_TIMESTAMP = (2020, 2, 2, 0, 0, 0)
_UNIX = 3


class Builder:
    """Works in the empty folder `work`. It needs no virtual environment, which not every Python can make."""

    def __init__(self, work: Path) -> None:
        self._work = work
        self._tools = work / "tools"
        _locks.unpack(_locks.TOOLS, self._tools)

    def package(self, kind: str) -> Path:
        """`kind` is wheel or sdist."""
        self._run("hatchling", "build", f"--target={kind}", f"--directory={self._work / kind}")
        return next((self._work / kind).iterdir())

    def zipapp(self, wheel: Path) -> Path:
        packages, by_shiv = self._work / "packages", self._work / "shiv.pyz"
        _locks.unpack(_locks.ZIPAPP, packages)
        _locks.unpack_wheel(wheel, packages)
        shutil.copyfile(_BOOT / "tree_start.py", packages / "_ainbox_start.py")
        # The launcher has it find another Python, when its own is gone.
        shutil.copyfile(ROOT / "installers" / "install.sh", packages / "ainbox" / "_install" / "install.sh")
        what = (f"--site-packages={packages}", "--entry-point=ainbox._install.entry:main")
        self._run("shiv", *what, "--reproducible", "--uncompressed", f"--output-file={by_shiv}")
        return _repacked(by_shiv, self._work / "mailbox.pyz")

    def _run(self, tool: str, *arguments: str) -> None:
        alone = {"PYTHONPATH": str(self._tools), "SOURCE_DATE_EPOCH": "1580601600"}
        command = [sys.executable, "-SB", "-m", tool, *arguments]
        step(command, "The release cannot be built from this checkout.", variables=alone)


def _repacked(source: Path, target: Path) -> Path:
    """With our `__main__.py` in front of shiv's bootstrap, whose order and modes depend on the machine."""
    with zipfile.ZipFile(source) as old, target.open("wb") as stream:
        stream.write(_SHEBANG)
        with zipfile.ZipFile(stream, "w") as new:
            for member in sorted(old.infolist(), key=lambda member: member.filename):
                entry = zipfile.ZipInfo(member.filename, _TIMESTAMP)
                entry.create_system = _UNIX
                entry.external_attr = (
                    stat.S_IFREG | 0o644 | (member.external_attr >> 16 & 0o100 and 0o111)
                ) << 16
                is_main = member.filename == "__main__.py"
                data = (_BOOT / "zipapp_main.py").read_bytes() if is_main else old.read(member)
                new.writestr(entry, data, zipfile.ZIP_DEFLATED)
    os.chmod(target, 0o755)
    return target
