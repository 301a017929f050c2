"""The start of every command of a zipapp, installed or not. An idle hook pays for each import here."""

import os
import sys

from ainbox._core.system import installation

from . import in_use

CURRENT = "current"
PACKAGES = "site-packages"

running_tree = ""
"""The unpacked tree, if the launcher started us."""


def plugins_folder() -> str:
    return os.path.join(installation.user_data_folder(), "plugins")


def current_plugins() -> str | None:
    """The folder of the set of plugins that is in force."""
    folder = plugins_folder()
    try:
        with open(os.path.join(folder, CURRENT), "rb") as stream:
            name = stream.read(100).strip()
    except OSError:
        return None
    return os.path.join(folder, name.decode()) if name.isalnum() else None


def _holds_other_packages(folder: str) -> bool:
    return folder.endswith((PACKAGES, "dist-packages")) and not __file__.startswith(folder)


def _add_plugins(generation: str) -> None:
    """Put them on `sys.path` after our own packages, which no plugin may replace, and before Python's."""
    packages = os.path.join(generation, PACKAGES)
    in_use.hold(generation)
    try:
        has_path_files = any(name.endswith(".pth") for name in os.listdir(packages))
    except OSError:
        return
    foreign = (place for place, folder in enumerate(sys.path) if _holds_other_packages(folder))
    sys.path.insert(next(foreign, len(sys.path)), packages)
    if has_path_files:
        import site

        site.addsitedir(packages)


def main(launcher: str = "", tree: str = "") -> None:
    global running_tree
    if tree:
        running_tree = tree
        in_use.hold(tree)
    installation.zipapp_command[:] = (
        [launcher] if launcher else [sys.executable, os.path.abspath(sys.argv[0])]
    )
    if generation := current_plugins():
        _add_plugins(generation)
    from ainbox.__main__ import main as run

    run()
