"""Reading a plugin's wheel, and writing empty placeholder wheels for the packages in the zipapp."""

from __future__ import annotations

import configparser
import glob
import os
import re
import zipfile

from ainbox._core.system import bundle, files
from ainbox._plugins.hookspecs import PROJECT

_ABOUT = "Wheel-Version: 1.0\nGenerator: ainbox\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def standard_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(wheel: str) -> str:
    return standard_name(os.path.basename(wheel).split("-")[0])


def version_of(wheel: str) -> str:
    return os.path.basename(wheel).split("-")[1]


def is_pure(wheel: str) -> bool:
    return wheel.endswith("-none-any.whl")


def in_folder(folder: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), "*.whl")))


def plugins_in(wheel: str) -> list[str]:
    """The names of its `ainbox` entry points."""
    groups = configparser.ConfigParser(delimiters=("=",), interpolation=None, strict=False)
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", name):
                try:
                    groups.read_string(archive.read(name).decode(errors="replace"))
                except configparser.Error:
                    return []
    return list(groups[PROJECT]) if groups.has_section(PROJECT) else []


def write_placeholders(folder: str) -> list[str]:
    """Given these, pip holds a plugin to the versions that we carry, and asks no index for them.

    That matters most when a plugin depends on `ainbox`: on an index, that name may be someone else's package.
    """
    files.make_folder(folder)
    for name, package in bundle.packages().items():
        with zipfile.ZipFile(os.path.join(folder, f"{name}-py3-none-any.whl"), "w") as wheel:
            wheel.writestr(f"{name}.dist-info/METADATA", package.read_text("METADATA") or "")
            wheel.writestr(f"{name}.dist-info/WHEEL", _ABOUT)
            wheel.writestr(f"{name}.dist-info/RECORD", "")
    return in_folder(folder)
