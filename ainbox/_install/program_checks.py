"""The checks of the program itself: its files, its place on PATH, and the plugins installed for it."""

from __future__ import annotations

import os
import platform
import shutil
from collections.abc import Iterator
from functools import partial

from ainbox._core.errors import MailboxError
from ainbox._core.system import extras, installation
from ainbox._plugins.checks import Finding
from ainbox._version import __version__

from . import entry, path_advice, plugin_sets, tree
from .doctor import fault


def findings() -> Iterator[Finding]:
    about = f"mailbox {__version__} on Python {platform.python_version()}"
    if entry.running_tree:
        yield from _of_launcher(about, installation.zipapp_command[0])
    else:
        kind = "a zipapp" if installation.zipapp_command else f"installed by {extras.installer()}"
        yield Finding(check="install", status="ok", message=f"{about}, {kind}")
        if not shutil.which("mailbox"):
            remedy = "Run the installer, or activate the environment that holds it."
            yield Finding(check="path", status="warning", message="agents find no `mailbox`", remedy=remedy)
    if installation.zipapp_command:
        yield from _of_plugin_set()


def _of_launcher(about: str, launcher: str) -> Iterator[Finding]:
    try:
        damaged = tree.damaged_files(entry.running_tree)
    except MailboxError as error:
        yield fault("install", error)
    else:
        yield (
            _damage(damaged)
            if damaged
            else Finding(check="install", status="ok", message=f"{about}, at {launcher}")
        )
    if os.path.exists(launcher) and (problem := path_advice.problem(launcher)):
        remedy = f"Run this, and open a new terminal: {path_advice.line(launcher)}"
        yield Finding(check="path", status="warning", message=problem, remedy=remedy)


def _damage(damaged: list[str]) -> Finding:
    more = f" and {len(damaged) - 1} more" if damaged[1:] else ""
    return Finding(
        check="install",
        status="fault",
        message=f"changed or missing: {os.path.join(entry.running_tree, damaged[0])}{more}",
        remedy="Restore the files.",
        fix=partial(tree.repair, entry.running_tree),
    )


def _of_plugin_set() -> Iterator[Finding]:
    try:
        chosen = plugin_sets.PluginSet()
    except MailboxError as error:
        yield fault("plugins", error)
        return
    if cause := chosen.staleness():
        yield Finding(
            check="plugins",
            status="fault",
            message=f"the packages for {', '.join([*chosen.extras, *chosen.plugins])} {cause}",
            remedy="Install them again.",
            fix=plugin_sets.rebuild,
        )
    elif chosen.extras:
        yield Finding(check="extras", status="ok", message=", ".join(chosen.extras))
