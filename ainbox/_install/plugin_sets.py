"""The set of plugins and extras of a zipapp install. Each change builds a whole new set, and switches to it.

A set keeps its wheels, so that it can be built again after a plugin's source has gone.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ainbox._core.errors import InvalidValueError, NotFoundError, StorageError
from ainbox._core.system import extras, files
from ainbox._core.system.text import clip, single_line, without_credentials

from . import entry, pip_runner, wheels
from .generations import Generations, new_name

_AINBOX_SPEC = re.compile(r"ainbox\s*(?:\[(.*)\])?\s*(?:[<>=!~@;(].*)?", re.IGNORECASE)
_EXTRAS_AFTER_PATH = re.compile(r"\[[\w\s,.-]*\]$")
_EXTRAS_AFTER_NAME = re.compile(r"[\w.-]+\s*(\[[\w\s,.-]*\])")
_MANIFEST = "wanted.json"
_WHEELS = "wheels"
_SCHEMA = 1


class Package(NamedTuple):
    spec: str
    """For pip. A path is absolute."""
    extras: str
    """The package's own, in their brackets, or empty."""


class Request(NamedTuple):
    extras: list[str]
    packages: list[Package]


def parse_specs(specs: Iterable[str]) -> Request:
    request = Request([], [])
    for spec in specs:
        if named := _extras_named(spec):
            request.extras.extend(named)
        else:
            request.packages.append(_package(single_line(spec, "plugin").strip()))
    return request


def _extras_named(spec: str) -> list[str]:
    """`web` and `ainbox[web]` both name our extra."""
    known = extras.requirements()
    if spec.strip().lower() in known:
        return [spec.strip().lower()]
    if not (match := _AINBOX_SPEC.fullmatch(spec.strip())):
        return []
    named = (match[1] or "").lower().replace(",", " ").split()
    if not named or not set(named) <= set(known):
        raise InvalidValueError(
            f"{clip(spec)!r} is neither a plugin nor an extra",
            f"The extras are: {', '.join(known) or 'none'}. To upgrade AInbox, run its installer again.",
        )
    return named


def _package(spec: str) -> Package:
    if not spec or spec.startswith("-"):
        raise InvalidValueError(f"{clip(spec)!r} is not a plugin", "Give a name, a path or a URL.")
    path = _EXTRAS_AFTER_PATH.sub("", spec)
    own_extras = spec[len(path) :]
    is_file_name = path.startswith((".", "~")) or path.endswith((".whl", ".zip", ".tar.gz"))
    if "://" in spec or not (is_file_name or "/" in path or os.sep in path):
        after_name = _EXTRAS_AFTER_NAME.match(spec)
        return Package(spec, after_name[1] if after_name else "")
    path = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(path):
        raise NotFoundError(f"There is no {path}", "Check the path.")
    return Package(path, own_extras)


def _interpreter() -> str:
    return sysconfig.get_config_var("EXT_SUFFIX") or sys.implementation.cache_tag


class PluginSet:
    """The set in force, and the changes to it that are being prepared."""

    def __init__(self) -> None:
        self.folder = entry.current_plugins()
        self._manifest = _read_manifest(self.folder)
        self.extras: dict[str, list[str]] = self._manifest["extras"]
        self.plugins: dict[str, dict[str, Any]] = self._manifest["plugins"]
        self.wheel_files = wheels.in_folder(os.path.join(self.folder, _WHEELS)) if self.folder else []

    def staleness(self) -> str | None:
        """Why it has to be built again, if it has."""
        if self.folder and not os.path.isdir(os.path.join(self.folder, entry.PACKAGES)):
            return "have lost their files"
        if not all(map(self._fits_interpreter, self.wheel_files)):
            return "hold compiled code for another Python"
        required = extras.requirements()
        if any(required.get(name) != installed for name, installed in self.extras.items()):
            return "were installed for another release"
        return None

    def add(self, package: Package, work: str) -> str:
        folder = tempfile.mkdtemp(dir=work)
        pip_runner.run(
            f"get {_printable(package.spec)}", "wheel", "--no-deps", f"--wheel-dir={folder}", package.spec
        )
        found = wheels.in_folder(folder)
        if len(found) != 1 or not (entry_points := wheels.plugins_in(found[0])):
            raise InvalidValueError(
                f"{_printable(package.spec)} is not a plugin: it has no `ainbox` entry point",
                f"Check the name. The extras are: {', '.join(extras.requirements()) or 'none'}.",
            )
        name = wheels.name_of(found[0])
        self.plugins[name] = {**self.plugins.get(name, {}), **package._asdict(), "entry_points": entry_points}
        self.wheel_files = [*(wheel for wheel in self.wheel_files if wheels.name_of(wheel) != name), found[0]]
        return f"{name} {wheels.version_of(found[0])}"

    def drop(self, spec: str) -> list[str]:
        chosen = [name for name in _extras_named(spec) or [spec] if name in self.extras]
        for name in chosen:
            del self.extras[name]
        for name, plugin in list(self.plugins.items()):
            spellings = (name, plugin["spec"], *plugin["entry_points"])
            if any(one in spellings for one in (spec, wheels.standard_name(spec), os.path.abspath(spec))):
                chosen.append(name)
                del self.plugins[name]
        if not chosen:
            present = ", ".join([*self.extras, *self.plugins]) or "nothing"
            raise NotFoundError(f"{_printable(spec)!r} is not installed", f"Installed here: {present}.")
        return chosen

    def build(self, target: str, work: str, *, only_shrinks: bool) -> None:
        offline = ["--no-index"] if only_shrinks and not self.staleness() else []
        for name, plugin in list(self.plugins.items()):
            if not self._wheel_of(name):
                del self.plugins[name]
                self.add(Package(plugin["spec"], plugin["extras"]), work)
        required = extras.requirements()
        self.extras = {name: required[name] for name in self.extras if name in required}
        wanted = [f"{self._wheel_of(name)}{plugin['extras']}" for name, plugin in self.plugins.items()]
        wanted += [line for lines in self.extras.values() for line in lines]
        earlier = [f"--find-links={os.path.join(self.folder, _WHEELS)}"] if self.folder else []
        _install_into(target, work, [*offline, *earlier, *wanted])
        manifest = {**self._manifest, "extras": self.extras, "interpreter": _interpreter()}
        files.replace(os.path.join(target, _MANIFEST), json.dumps(manifest, indent=1).encode(), durable=False)

    def _fits_interpreter(self, wheel: str) -> bool:
        is_new = not (self.folder and wheel.startswith(self.folder))
        return is_new or wheels.is_pure(wheel) or self._manifest.get("interpreter") == _interpreter()

    def _wheel_of(self, name: str) -> str | None:
        return next(
            (one for one in self.wheel_files if wheels.name_of(one) == name and self._fits_interpreter(one)),
            None,
        )


def install(request: Request) -> list[str]:
    def edit(chosen: PluginSet, work: str) -> list[str]:
        chosen.extras.update({name: [] for name in request.extras})
        return [*request.extras, *(chosen.add(package, work) for package in request.packages)]

    return _change(edit)


def uninstall(specs: Iterable[str]) -> list[str]:
    return _change(
        lambda chosen, _: [name for spec in specs for name in chosen.drop(spec)], only_shrinks=True
    )


def rebuild() -> None:
    _change(lambda chosen, work: [])


def _change(edit: Callable[[PluginSet, str], list[str]], *, only_shrinks: bool = False) -> list[str]:
    sets = Generations(entry.plugins_folder())
    with sets.lock(), tempfile.TemporaryDirectory() as work:
        chosen = PluginSet()
        changed = edit(chosen, work)
        name = new_name() if chosen.extras or chosen.plugins else ""
        if name:
            with sets.adding(name) as target:
                chosen.build(target, work, only_shrinks=only_shrinks)
        files.replace(os.path.join(sets.folder, entry.CURRENT), name.encode())
        sets.prune(keep=[name, os.path.basename(chosen.folder or "")])
    return changed


def _install_into(target: str, work: str, arguments: list[str]) -> None:
    placeholders = wheels.write_placeholders(os.path.join(work, "placeholders"))
    wheel_files, packages = os.path.join(target, _WHEELS), os.path.join(target, entry.PACKAGES)
    pip_runner.run(
        "get what the plugins need", "wheel", f"--wheel-dir={wheel_files}", *placeholders, *arguments
    )
    for placeholder in placeholders:
        files.remove(os.path.join(wheel_files, os.path.basename(placeholder)))
    os.mkdir(packages)
    if needed := wheels.in_folder(wheel_files):
        pip_runner.run(
            "install the plugins", "install", "--no-deps", "--no-index", f"--target={packages}", *needed
        )
        shutil.rmtree(os.path.join(packages, "bin"), ignore_errors=True)


def _read_manifest(folder: str | None) -> dict[str, Any]:
    if folder is None:
        return {"schema": _SCHEMA, "extras": {}, "plugins": {}}
    path = os.path.join(folder, _MANIFEST)
    try:
        manifest: dict[str, Any] = json.loads(files.read_bytes(path) or b"")
        shapes = {
            (type(one["spec"]), type(one["extras"]), type(one["entry_points"]))
            for one in manifest["plugins"].values()
        }
        if (
            manifest["schema"] == _SCHEMA
            and isinstance(manifest["extras"], dict)
            and shapes <= {(str, str, list)}
        ):
            return manifest
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise StorageError(
        f"{path} is damaged, or from a newer release",
        f"Upgrade AInbox, or remove {os.path.dirname(folder)} and install the plugins again.",
    )


def _printable(spec: str) -> str:
    return clip(without_credentials(spec), 200)
