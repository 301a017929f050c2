"""Marking a folder of code as in use for as long as this process lives, so that no upgrade removes it.

On POSIX that is a shared lock. On Windows an open file is enough, since it cannot be renamed.
"""

import os
import sys

MARKER = "in-use"
_held: list[int] = []

if sys.platform != "win32":
    import fcntl


def hold(folder: str) -> None:
    try:
        _held.append(os.open(os.path.join(folder, MARKER), os.O_RDONLY))
        if sys.platform != "win32":
            fcntl.flock(_held[-1], fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        pass  # A command must run even where nothing can be locked.


def release_all() -> None:
    while _held:
        os.close(_held.pop())


def rename_if_unused(folder: str, target: str) -> bool:
    marker = os.path.join(folder, MARKER)
    try:
        if not os.path.exists(marker):
            os.rename(folder, target)
        elif sys.platform == "win32":
            os.replace(marker, marker)
            os.rename(folder, target)
        else:
            with open(marker, "r+b") as stream:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.rename(folder, target)
    except OSError:
        return False
    return True
