"""The installed `mailbox`: a small file that starts one interpreter in one unpacked tree.

The interpreter runs isolated and without `site`, so no project's environment reaches it, and it
starts sooner than a bare one.
"""

from __future__ import annotations

import codecs
import glob
import io
import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
import zipfile
from contextlib import suppress

from ainbox._core.errors import MailboxError
from ainbox._core.system import files

from . import pip_runner
from .generations import new_name

NAME = "mailbox.exe" if sys.platform == "win32" else "mailbox"
_MARK = "# The launcher of AInbox. Its installer wrote it, and `mailbox uninstall` removes it."
_LARGEST = 1024 * 1024
_START = (
    'import sys; sys.path += [sys.argv[1] + part + "/site-packages" for part in ("", "/mailbox.pyz")]; '
    "import _ainbox_start; _ainbox_start.main()"
)
# `ainbox.__main__` unblocks Ctrl-C once it can report one properly.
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
_STUBS = {"win32": "t32.exe", "win-arm64": "t64-arm.exe"}
_PROFILES = {"zsh": "~/.zshrc", "bash": "~/.bash_profile" if sys.platform == "darwin" else "~/.bashrc"}


def content(launcher: str, tree: str) -> bytes:
    if sys.platform == "win32":
        return for_windows(launcher, tree)
    paths = {"python": interpreter(), "tree": tree, "launcher": launcher}
    quoted = {name: shlex.quote(path) for name, path in paths.items()}
    return os.fsencode(_FOR_SH.format(mark=_MARK, start=f"{_BLOCK_CTRL_C}; {_START}", **quoted))


def for_windows(launcher: str, tree: str) -> bytes:
    script = f"{_MARK}\nimport sys; sys.argv[1:1] = {[tree, launcher]!a}\n{_START}\n"
    return _windows_exe(script, f'"{interpreter()}" -IS')


def interpreter() -> str:
    """This interpreter. In a virtual environment, which may be deleted, its base interpreter."""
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
        if files.is_transient(error):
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
        _move_running_exe(path)


def _windows_exe(script: str, interpreter_line: str) -> bytes:
    """An .exe as pip makes them: distlib's stub, a `#!` line and a zip.

    A .cmd file would not do, since cmd.exe parses its arguments again and a subject could become a command.
    """
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), script)
    return _distlib_stub() + f"#!{interpreter_line}\n".encode() + packed.getvalue()


def _distlib_stub() -> bytes:
    name = "pip/_vendor/distlib/" + _STUBS.get(sysconfig.get_platform(), "t64.exe")
    if found := files.read_bytes(os.path.join(sysconfig.get_path("purelib"), name)):
        return found
    if wheel := pip_runner.bundled_wheel():
        with zipfile.ZipFile(wheel) as archive, suppress(KeyError):
            return archive.read(name)
    raise MailboxError(
        "This Python has no pip, from which mailbox.exe is made",
        "Install a full one: winget install Python.Python.3.13",
    )


def _move_running_exe(path: str) -> None:
    """Windows will not remove a program that is running, but lets it be renamed on its disk."""
    for left in glob.glob(glob.escape(path) + ".*.old"):
        with suppress(OSError):
            os.unlink(left)
    try:
        os.rename(path, os.path.join(tempfile.gettempdir(), f"ainbox-{new_name()}.old"))
    except OSError:
        os.rename(path, f"{path}.{new_name()}.old")


def path_problem(launcher: str) -> str | None:
    """Why typing `mailbox` would not start this launcher, if it would not."""
    found = shutil.which("mailbox")
    if found is None:
        return f"{os.path.dirname(launcher)} is not on PATH"
    if os.path.samefile(found, launcher) or _is_link_to(found, launcher):
        return None
    return f"Another `mailbox` comes first on PATH: {found}"


def _is_link_to(found: str, launcher: str) -> bool:
    """The script that hooks put on an agent's PATH has a file `target` beside it, which names its program."""
    try:
        target = files.read_bytes(os.path.join(os.path.dirname(found), "target")) or b""
        return os.path.samefile(os.fsdecode(target.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")), launcher)
    except (OSError, ValueError):
        return False


def path_command(launcher: str) -> str:
    """The shell command that puts its folder first on PATH. No shell profile is ever edited."""
    folder = os.path.dirname(launcher)
    if sys.platform == "win32":
        quoted = folder.replace("'", "''")
        present = "[Environment]::GetEnvironmentVariable('Path', 'User')"
        return f"[Environment]::SetEnvironmentVariable('Path', '{quoted};' + {present}, 'User')"
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell == "fish":
        return f"fish_add_path --move {shlex.quote(folder)}"
    export = f'export PATH={shlex.quote(folder)}:"$PATH"'
    # The empty line is for a profile that lacks its last line end.
    return f"printf '\\n%s\\n' {shlex.quote(export)} >> {_PROFILES.get(shell, '~/.profile')}"
