"""The launcher imports this as `_ainbox_start`, from the unpacked tree or else from the zipapp.

Removing a file changes its folder's timestamp. The installer sets all of those to one value, so a
few dozen `stat` calls show that the tree is whole, before any command has begun.
"""

import os
import sys

ARCHIVE = "mailbox.pyz"
FOLDER_LIST = "folders.txt"
FOLDER_TIME = 1_000_000_000


def main() -> None:
    """The launcher gives the tree and its own path, and ends `sys.path` with the tree's and the zipapp's."""
    tree, launcher = sys.argv[1:3]
    sys.argv[:3] = [launcher]
    if sys.version_info < (3, 10):  # noqa: UP036 - the interpreter was replaced by an older one
        sys.exit(f"Error: {sys.executable} is now older than Python 3.10. Run the AInbox installer again.")
    packed = sys.path.pop()
    if not is_whole(tree) and not _repair(tree):
        sys.path[-1] = packed
    from ainbox._install import entry

    entry.main(launcher, tree)


def is_whole(tree: str) -> bool:
    try:
        with open(os.path.join(tree, FOLDER_LIST), "rb") as stream:
            folders = stream.read().decode(errors="replace").splitlines()
        return bool(folders) and all(os.stat(f"{tree}/{name}").st_mtime == FOLDER_TIME for name in folders)
    except (OSError, ValueError):
        return False


def _repair(tree: str) -> bool:
    import importlib
    import subprocess
    import zipfile

    archive = os.path.join(tree, ARCHIVE)
    if not zipfile.is_zipfile(archive):
        sys.exit(
            f"Error: Files of AInbox are missing from {tree}. Run its installer again; mail is not affected."
        )
    command = [sys.executable, "-IS", archive, "--repair", tree]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    return done.returncode == 0
