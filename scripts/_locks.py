"""The locked versions in locks/, and unpacking exactly those."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from _environment import ROOT

from ainbox._core.system import files
from ainbox._install import pip_runner

ZIPAPP = ROOT / "locks" / "zipapp.txt"
TOOLS = ROOT / "locks" / "release-tools.txt"
OLDEST_PYTHON = "3.10"

_CACHE = ROOT / "build" / "wheels"
# Some packages have no pure wheel. One fixed platform's, less its compiled parts, is the same everywhere.
_ONE_PLATFORM = (
    "--platform=manylinux2014_x86_64",
    "--implementation=cp",
    f"--python-version={OLDEST_PYTHON}",
)
_COMPILED = (".so", ".pyd", ".dylib", ".dll", ".c")
_UNTRUE_WITHOUT_THEM = (".dist-info/RECORD", ".dist-info/WHEEL")


class Pin(NamedTuple):
    name: str
    version: str
    hashes: tuple[str, ...]

    def line(self) -> str:
        return " ".join([f"{self.name}=={self.version}", *(f"--hash=sha256:{one}" for one in self.hashes)])


def pins(lock: Path) -> list[Pin]:
    """Markers are dropped: one zipapp serves every system."""
    entries = re.finditer(
        r"^([\w.-]+)==(\S+)(.*)", lock.read_text("utf-8").replace("\\\n", " "), re.MULTILINE
    )
    return [Pin(entry[1], entry[2], tuple(re.findall(r"sha256:(\w+)", entry[3]))) for entry in entries]


def unpack(lock: Path, target: Path) -> None:
    """Wheels are kept in build/wheels, so only the first build needs a package index."""
    with tempfile.TemporaryDirectory() as downloads:
        wanted = pins(lock)
        found = _by_hash(_CACHE)
        if missing := [pin for pin in wanted if found.keys().isdisjoint(pin.hashes)]:
            _download(missing, Path(downloads))
            found |= _by_hash(Path(downloads))
        for pin in wanted:
            unpack_wheel(next(found[one] for one in pin.hashes if one in found), target)


def unpack_wheel(wheel: Path, target: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            if not member.is_dir() and not member.filename.endswith(_COMPILED + _UNTRUE_WITHOUT_THEM):
                is_program = member.external_attr >> 16 & 0o100
                os.chmod(archive.extract(member, target), 0o755 if is_program else 0o644)


def _by_hash(folder: Path) -> dict[str, Path]:
    return {hashlib.sha256(wheel.read_bytes()).hexdigest(): wheel for wheel in folder.glob("*.whl")}


def _download(wanted: list[Pin], folder: Path) -> None:
    (folder / "wanted.txt").write_text("\n".join(pin.line() for pin in wanted), "utf-8")
    exactly = ("--no-deps", "--require-hashes", "--only-binary=:all:", "--no-cache-dir", *_ONE_PLATFORM)
    places = (f"--requirement={folder / 'wanted.txt'}", f"--dest={folder}")
    pip_runner.run("download the locked packages", "download", *exactly, *places)
    for wheel in folder.glob("*.whl"):
        try:
            files.replace(str(_CACHE / wheel.name), wheel.read_bytes(), durable=False)
        except OSError:
            return  # A read-only checkout builds too.
