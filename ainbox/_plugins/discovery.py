"""The installed packages that have an `ainbox` entry point.

A scan costs more than a whole command, so its result is kept until a folder on `sys.path` changes.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import NamedTuple

from ainbox._core.system import caches

from .hookspecs import PROJECT


class EntryPoint(NamedTuple):
    name: str
    target: str
    package: str
    """The distribution's name and version."""


def installed_plugins() -> list[EntryPoint]:
    folders = _search_path()
    stamps = [caches.change_stamp_or_zero(folder) for folder in folders]
    cache = os.path.join(caches.user_cache_folder(), f"plugins-{caches.short_name(os.pathsep.join(folders))}")
    kind = f"plugins-1 {stamps}"
    if (cached := caches.load(cache, kind)) is not None:
        return [EntryPoint(*entry) for entry in cached]
    found = _scan(folders)
    if all(map(caches.is_settled, stamps)):
        caches.save(cache, kind, found)
    return found


def _search_path() -> list[str]:
    """`python -m` puts the current folder first, and a cloned repository must not bring plugins."""
    current = ""
    with suppress(OSError):
        current = os.getcwd()
    return [folder for folder in sys.path if folder not in ("", ".", current)]


def _scan(folders: list[str]) -> list[EntryPoint]:
    found: dict[tuple[str, str], EntryPoint] = {}
    for folder in filter(_may_hold_plugins, folders):
        from importlib import metadata

        for package in metadata.distributions(path=[folder]):
            # One package's damaged metadata must not hide the others.
            with suppress(Exception):
                for entry in package.entry_points.select(group=PROJECT):
                    plugin = EntryPoint(entry.name, entry.value, f"{package.name} {package.version}")
                    found.setdefault((entry.name, package.name), plugin)
    return sorted(found.values())


def _may_hold_plugins(folder: str) -> bool:
    """A look that spares the slow import where there is no plugin, even if no cache can be written."""
    try:
        names = os.listdir(folder)
    except OSError:
        return os.path.isfile(folder)
    for name in names:
        if name.endswith((".dist-info", ".egg-info")):
            with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as stream:
                if f"[{PROJECT}]".encode() in stream.read():
                    return True
    return False
