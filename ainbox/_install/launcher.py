"""The installed `mailbox`: a small file that starts one interpreter in one unpacked tree.

The interpreter runs isolated and without `site`, so no project's environment reaches it, and it
starts sooner than a bare one.
"""

from __future__ import annotations

import os
import shlex
import sys

from ainbox._core.system import files

NAME = "mailbox.exe" if sys.platform == "win32" else "mailbox"
_MARK = "# The launcher of AInbox. Its installer wrote it, and `mailbox uninstall` removes it."
_LARGEST = 1024 * 1024
_START = (
    'import sys; sys.path += [sys.argv[1] + part + "/site-packages" for part in ("", "/mailbox.pyz")]; '
    "import _ainbox_start; _ainbox_start.main()"
)
# `main` unblocks it, once a Ctrl-C can be reported as the command line asks.
_BLOCK_CTRL_C = "import _signal; _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGINT])"
_FOR_SH = """\
#!/bin/sh
{mark}
ainbox_python={python}
ainbox_tree={tree}
ainbox_launcher={launcher}
if [ ! -f "$ainbox_tree/mailbox.pyz" ] && [ ! -f "$ainbox_tree/site-packages/_ainbox_start.py" ]; then
    echo "Error: AInbox is missing from $ainbox_tree. Run its installer again; mail is not affected." >&2
    exit 1
fi
if [ ! -x "$ainbox_python" ]; then
    ainbox_python=$(/bin/sh "$ainbox_tree/site-packages/ainbox/_install/install.sh" --find-python) || exit 1
    "$ainbox_python" -IS "$ainbox_tree/mailbox.pyz" --repair "$ainbox_tree" "$ainbox_launcher" \\
        </dev/null >/dev/null 2>&1
fi
exec "$ainbox_python" -IS -c '{start}' "$ainbox_tree" "$ainbox_launcher" "$@"
"""


def content(launcher: str, tree: str) -> bytes:
    if sys.platform == "win32":
        return for_windows(launcher, tree)
    paths = {"python": interpreter(), "tree": tree, "launcher": launcher}
    quoted = {name: shlex.quote(path) for name, path in paths.items()}
    return os.fsencode(_FOR_SH.format(mark=_MARK, start=f"{_BLOCK_CTRL_C}; {_START}", **quoted))


def for_windows(launcher: str, tree: str) -> bytes:
    from . import windows_program

    script = f"{_MARK}\nimport sys; sys.argv[1:1] = {[tree, launcher]!a}\n{_START}\n"
    return windows_program.running(script, f'"{interpreter()}" -IS')


def interpreter() -> str:
    """This one, or what it was made from if it is in a virtual environment, which may not last."""
    above = os.path.dirname(os.path.dirname(sys.executable))
    if os.path.exists(os.path.join(above, "pyvenv.cfg")):
        return os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    return sys.executable


def read(path: str) -> bytes:
    """Empty unless a launcher of ours is at `path`."""
    try:
        with files.open_regular(path) as stream:
            found = stream.read(_LARGEST)
    except OSError as error:
        if files.may_pass(error):
            raise
        return b""
    return found if _MARK.encode() in found else b""


def starts(path: str, tree: str) -> bool:
    return os.path.basename(tree).encode() in read(path)


def switch(staged: str, path: str) -> None:
    try:
        os.replace(staged, path)
    except PermissionError:
        if sys.platform != "win32":
            raise
        remove(path)
        os.replace(staged, path)
    files.sync_folder(os.path.dirname(path))


def remove(path: str) -> None:
    try:
        files.remove(path)
    except PermissionError:
        if sys.platform != "win32":
            raise
        from . import windows_program

        windows_program.move_away(path)
